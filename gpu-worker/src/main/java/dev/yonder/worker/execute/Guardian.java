package dev.yonder.worker.execute;

import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.History;
import dev.yonder.worker.journal.Recorder;
import java.lang.foreign.Arena;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a journaled stream recoverable, brings it back on a new worker, and tells the node and the
 * client how that is going. Methods say which thread they are for.
 */
final class Guardian implements Recorder.Listener {
  private record Watched(Machine machine, SideLane sideLane, Checkpoints checkpoints) {}

  private final Arena arena;
  private final Protection protection;
  private final NoticeWriter notices;
  private final Acknowledger acknowledger;
  private final Supervisor supervisor;
  private final LongSupplier nanoClock;
  private final Recorder recorder;
  private final AtomicBoolean warned = new AtomicBoolean();
  private final long startedNs;
  private volatile @Nullable Watched watched;

  /** Why no checkpoint can protect the stream, if none can. */
  private volatile @Nullable String obstacle;

  private boolean caughtUp;
  private long restoredBytes;

  Guardian(
      Arena arena,
      Protection protection,
      NoticeWriter notices,
      Acknowledger acknowledger,
      Supervisor supervisor,
      LongSupplier nanoClock) {
    this.arena = arena;
    this.protection = protection;
    this.notices = notices;
    this.acknowledger = acknowledger;
    this.supervisor = supervisor;
    this.nanoClock = nanoClock;
    recorder = new Recorder(arena, protection.history(), this, nanoClock);
    startedNs = nanoClock.getAsLong();
  }

  /** Ends the stream so that neither the client nor the gateway tries another worker. */
  static void endForGood(
      NoticeWriter notices, Acknowledger acknowledger, Supervisor supervisor, String reason) {
    try {
      acknowledger.endWith(reason);
      notices.sendText(Notice.FATAL, reason);
    } catch (LaneClosedException _) {
      // There is no one left to tell.
    }
    supervisor.report(Message.of("goodbye"));
    supervisor.end(1, reason);
  }

  Machine.Journaling journaling() {
    return new Machine.Journaling(
        true,
        protection.history().start().callFrames(),
        this::noteDifference,
        reason -> {
          obstacle = reason;
          unprotected(reason);
        });
  }

  void watch(Machine machine, SideLane sideLane, Idling idling) {
    Checkpoints checkpoints =
        new Checkpoints(
            arena, machine, protection, recorder, sideLane, idling, this::report, nanoClock);
    watched = new Watched(machine, sideLane, checkpoints);
  }

  /** On the executing thread, before the first frame. */
  void restore() {
    Watched parts = requireNonNull(watched);
    History history = protection.history();
    history.forEachSideFrame(parts.machine.recollection::add);
    parts.sideLane.recollect(protection.resumeSide(), parts.machine.recollection);
    history.checkpoint().ifPresent(manifest -> restoredBytes = parts.checkpoints.restore(manifest));
    parts.machine.output.skipUpTo(protection.resumeOutput());
  }

  /** On the executing thread, between frames. Says whether it did anything. */
  boolean tend(long position) {
    Watched parts = requireNonNull(watched);
    if (caughtUp) {
      return parts.checkpoints.tend(position);
    }
    if (position >= protection.resumeCalls() && parts.machine.recollection.isRealized()) {
      caughtUp = true;
      if (protection.resumed()) {
        notices.send(Notice.RESTORED, 0, 0);
        long durationMs = TimeUnit.NANOSECONDS.toMillis(nanoClock.getAsLong() - startedNs);
        report(Message.of("restored").with("bytes", restoredBytes).with("duration-ms", durationMs));
      }
      if (recorder.isProtected()) {
        report(Checkpoints.PROTECTED);
      }
    }
    return false;
  }

  /** On the thread that reads the frame's lane. */
  void record(CallFrame frame, boolean onSide) {
    recorder.record(frame, onSide);
  }

  void appendForever() throws InterruptedException {
    recorder.appendForever();
  }

  boolean isRecording() {
    return recorder.isRecording();
  }

  void considerCheckpoint() {
    if (obstacle == null) {
      requireNonNull(watched).checkpoints.consider();
    }
  }

  void command(String type) {
    Checkpoints checkpoints = requireNonNull(watched).checkpoints;
    String reason = obstacle;
    if (reason != null) {
      report(Message.of(type + "-failed").with("reason", reason));
    } else if (type.equals("leave")) {
      // The journal alone would do, but a checkpoint leaves the next worker little to replay.
      checkpoints.request(this::leave);
    } else {
      checkpoints.request(() -> {});
    }
  }

  @Override
  public void journaled(Cursor cursor) {
    acknowledger.acknowledge(cursor.calls(), cursor.side());
  }

  @Override
  public void unprotected(String reason) {
    report(Message.of("protection").with("protected", 0).with("reason", reason));
  }

  @Override
  public void superseded(String reason) {
    supervisor.end(0, reason);
  }

  private void leave() {
    if (obstacle == null && recorder.prepareToLeave()) {
      supervisor.end(0, "leaving, as the node asked");
    } else {
      report(Message.of("leave-failed").with("reason", "the lease is unprotected"));
    }
  }

  private void report(Message event) {
    if (obstacle == null || !event.equals(Checkpoints.PROTECTED)) {
      supervisor.report(event);
    }
  }

  private void noteDifference(String detail) {
    if (warned.getAndSet(true)) {
      return;
    }
    report(Message.of("diverged").with("detail", detail));
    if (protection.strictReplay()) {
      endForGood(notices, acknowledger, supervisor, detail + ", and replay is strict");
    } else {
      notices.sendText(
          Notice.WARNING,
          detail + ": the program is not deterministic, so host and device may now disagree");
    }
  }
}
