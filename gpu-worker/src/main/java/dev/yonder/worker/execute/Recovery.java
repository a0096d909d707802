package dev.yonder.worker.execute;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.checkpoint.Saved;
import dev.yonder.worker.journal.Replay;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Brings a journaled stream to where its client stands, and then gives it a {@link Guardian}. The
 * executing thread restores the state and replays the calls. The second lane's thread finds out
 * what the client has seen; in a standby it does that for as long as another worker has the stream.
 */
final class Recovery {
  private static final long FIRST_POLL_MS = 5;
  private static final long LONGEST_POLL_MS = 200;

  private final Protection protection;
  private final boolean wasStandby;
  private final CompletableFuture<Guardian> guarded = new CompletableFuture<>();
  private final CountDownLatch takenOver = new CountDownLatch(1);
  private final AtomicBoolean warned = new AtomicBoolean();
  private Guardian.@Nullable Crew crew;
  private volatile boolean caughtUp;
  private volatile long startedNs;

  /** The executing thread's. */
  private Set<String> storedChunks = Set.of();

  private long restoredBytes;
  private long restoredBusyNs;

  Recovery(Protection protection) {
    this.protection = protection;
    wasStandby = !protection.takeover().isDone();
    var _ = protection.takeover().thenRun(takenOver::countDown);
  }

  Machine.Journaling journaling() {
    return new Machine.Journaling(
        true,
        protection.origin().start().callFrames(),
        this::noteDifference,
        reason -> {
          var _ = guarded.thenAccept(each -> each.noteObstacle(reason));
        });
  }

  /** Before any thread is started. */
  void use(Guardian.Crew parts) {
    crew = parts;
    startedNs = parts.nanoClock().getAsLong();
    parts.machine().recollection.open();
  }

  /** Null until the stream is this worker's. */
  @Nullable Guardian guardian() {
    return guarded.getNow(null);
  }

  void whenAttached(Runnable action) {
    var _ = protection.takeover().thenRun(action);
  }

  CompletableFuture<Guardian> guarded() {
    return guarded;
  }

  /** Whether a failure now leaves the stream to another worker, which starts from the journal. */
  boolean hasFallback() {
    return wasStandby && !caughtUp;
  }

  /** On the executing thread, before the first frame. */
  void restore() {
    Guardian.Crew parts = requireNonNull(crew);
    long beganNs = parts.nanoClock().getAsLong();
    Saved state = protection.origin().state().orElse(null);
    if (state != null) {
      restoredBytes = new Restorer(parts.machine(), parts.copiers(), state).restore();
      storedChunks = state.finish();
    }
    restoredBusyNs = parts.busyClock().getAsLong();
    if (wasStandby) {
      report("following", beganNs);
    }
  }

  /** On the second lane's thread, before it serves that lane. */
  void recollect() throws InterruptedException {
    Guardian.Crew parts = requireNonNull(crew);
    Recollection recollection = parts.machine().recollection;
    Replay replay = protection.origin().replay();
    for (long pauseMs = 0; !takenOver.await(pauseMs, MILLISECONDS); ) {
      boolean busy = replay.takeNew(recollection::add);

      replay.allowBefore(recollection.horizon());
      pauseMs = busy ? FIRST_POLL_MS : Math.min(pauseMs + pauseMs / 4 + 1, LONGEST_POLL_MS);
      startedNs = parts.nanoClock().getAsLong();
    }
    Takeover takeover = protection.takeover().join();
    replay.takeRest(takeover.history(), recollection::add);
    Guardian made = new Guardian(parts, takeover, protection.replayLimit());
    guarded.complete(made);
    parts.sideLane().startAt(takeover.history().end(), frame -> made.record(frame, true));
    parts.sideLane().recollect(takeover.resumeSide(), recollection);

    recollection.close();
    replay.finish();
  }

  /** On the executing thread, between frames. Says whether it did anything. */
  boolean tend(long position) {
    Guardian current = guardian();
    if (current == null) {
      return false;
    }
    if (caughtUp) {
      return current.tend(position);
    }
    Guardian.Crew parts = requireNonNull(crew);
    Takeover takeover = protection.takeover().join();
    if (position >= takeover.resumeCalls() && parts.machine().recollection.isRealized()) {
      current.chunks.noteStored(storedChunks);
      current.checkpoints.noteLast(takeover.history().start(), restoredBusyNs, restoredBytes);
      caughtUp = true;
      if (takeover.resumed()) {
        parts.machine().notices.send(Notice.RESTORED, 0, 0);
        report("restored", startedNs);
      }
      if (current.isProtected()) {
        parts.supervisor().report(Checkpoints.PROTECTED);
      }
    }
    return false;
  }

  /** About once a second, from one thread. */
  void tick() {
    Guardian current = guardian();
    if (current != null && caughtUp) {
      current.tick();
    }
  }

  private void report(String type, long sinceNs) {
    Guardian.Crew parts = requireNonNull(crew);
    long durationMs = NANOSECONDS.toMillis(parts.nanoClock().getAsLong() - sinceNs);
    parts
        .supervisor()
        .report(Message.of(type).with("bytes", restoredBytes).with("duration-ms", durationMs));
  }

  /** A standby's difference matters only if it takes over. */
  private void noteDifference(String detail) {
    if (!warned.getAndSet(true)) {
      var _ = guarded.thenRun(() -> reportDifference(detail));
    }
  }

  private void reportDifference(String detail) {
    Guardian.Crew parts = requireNonNull(crew);
    parts.supervisor().report(Message.of("diverged").with("detail", detail));
    if (protection.strictReplay()) {
      StreamExecutor.endForGood(
          parts.machine().notices,
          parts.acknowledger(),
          parts.supervisor(),
          detail + ", and replay is strict");
    } else {
      parts
          .machine()
          .notices
          .sendText(
              Notice.WARNING,
              detail + ": the program is not deterministic, so host and device may now disagree");
    }
  }
}
