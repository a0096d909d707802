package dev.yonder.worker.execute;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Peer;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.Copiers;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Recorder;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a journaled stream recoverable while it is this worker's, and gives it up when the node
 * asks. Methods are for any thread unless they say otherwise.
 */
final class Guardian implements Recorder.Listener {
  /** A standby can be no further than the last notice that the client has confirmed. */
  private static final long PROGRESS_MS = 25;

  /** Lets the client read that the worker is leaving, before the connections end. */
  private static final long LEAVING_NS = MILLISECONDS.toNanos(20);

  /** After this, the client is asked to send an image that the node has. */
  private static final long IMAGE_PATIENCE_MS = 20_000;

  /** The parts of a worker that a journaled stream needs. */
  record Crew(
      Arena arena,
      AddressRange range,
      Machine machine,
      SideLane sideLane,
      Acknowledger acknowledger,
      Copiers copiers,
      Supervisor supervisor,
      LongSupplier nanoClock,
      LongSupplier busyClock) {}

  final Chunks chunks;
  final Checkpoints checkpoints;

  private final Crew crew;
  private final Recorder recorder;
  private final Cuts cuts;
  private final Handovers handovers;
  private final Activity activity;
  private final AtomicBoolean followed = new AtomicBoolean();

  /** Why no checkpoint can protect the stream, if none can. */
  private volatile @Nullable String obstacle;

  Guardian(Crew crew, Takeover takeover, Duration replayLimit) {
    this.crew = crew;
    recorder = new Recorder(crew.arena, takeover.history(), this, crew.nanoClock);
    chunks = new Chunks(crew.copiers, takeover.history().journal());
    cuts = new Cuts(crew.machine, crew.nanoClock);
    Checkpoints.Means means =
        new Checkpoints.Means(crew.machine, cuts, recorder, crew.sideLane, chunks);
    checkpoints =
        new Checkpoints(means, replayLimit.toNanos(), this::report, crew.nanoClock, crew.busyClock);
    handovers = new Handovers(means, crew.range, this::isProtected, this::handedOver);
    activity = new Activity(takeover.idleLimit(), this::report, crew.nanoClock);
  }

  /** On the executing thread, between frames. Says whether it did anything. */
  boolean tend(long position) {
    activity.note(position, crew.machine.waits.needsPolling());
    return cuts.tend();
  }

  /** On the thread that reads the frame's lane. */
  void record(CallFrame frame, boolean onSide) {
    recorder.record(frame, onSide);
  }

  /** On the executing thread. Says whether the journal has the image, or will never need it. */
  boolean keep(long sequence, Image image) {
    JournaledImages.write(sequence, image, recorder::recordOwn);
    return recorder
        .mark()
        .index()
        .thenApply(_ -> true)
        .completeOnTimeout(false, IMAGE_PATIENCE_MS, MILLISECONDS)
        .join();
  }

  void appendForever() throws InterruptedException {
    recorder.appendForever();
  }

  boolean isRecording() {
    return recorder.isRecording();
  }

  boolean isProtected() {
    return obstacle == null && recorder.isProtected();
  }

  void noteObstacle(String reason) {
    obstacle = reason;
    unprotected(reason);
  }

  /** About once a second, from one thread. */
  void tick() {
    activity.tick();
    if (obstacle == null) {
      checkpoints.consider();
    } else if (checkpoints.hasJournalOutgrownState()) {
      // Until then a replay can at least say what stands in its way.
      recorder.abandon();
    }
  }

  /** The node's {@code checkpoint}, {@code leave} or {@code suspend}. */
  void command(Message command) {
    String reason = obstacle;
    if (reason != null) {
      report(failure(command, reason));
    } else if (command.type().equals("checkpoint")) {
      checkpoints.request(new Checkpoints.Request(number(command), _ -> {}));
    } else if (command.type().equals("suspend")) {
      checkpoints.request(new Checkpoints.Request(0, cut -> suspend(command, cut)));
    } else if (command.find("checkpoint").orElse("1").equals("0")) {
      leave(command);
    } else {
      // The journal alone would do, but a checkpoint leaves the next worker little to replay.
      checkpoints.request(new Checkpoints.Request(0, _ -> leave(command)));
    }
  }

  void handOver(Peer peer, Message request) {
    handovers.accept(peer, request);
  }

  /** What the node is told when a command cannot be carried out. */
  static Message failure(Message command, String reason) {
    Message failure =
        Message.of(command.type().equals("checkpoint") ? "checkpoint-failed" : "leave-failed")
            .with("reason", reason);
    return number(command) == 0 ? failure : failure.with("request", number(command));
  }

  @Override
  public void journaled(Cursor cursor) {
    crew.acknowledger.acknowledge(cursor.calls(), cursor.side());
  }

  @Override
  public void unprotected(String reason) {
    report(Message.of("protection").with("protected", 0).with("reason", reason));
  }

  @Override
  public void superseded(String reason) {
    crew.supervisor.end(0, reason);
  }

  private static long number(Message command) {
    return command.find("request").isPresent() ? command.number("request") : 0;
  }

  private void suspend(Message command, @Nullable Cursor cut) {
    if (cut == null) {
      report(failure(command, "its checkpoint failed"));
    } else if (!tryToLeave(true, cut.calls())) {
      report(failure(command, "the lease is unprotected"));
    }
  }

  private void leave(Message command) {
    if (!tryToLeave(false, 0)) {
      report(failure(command, "the lease is unprotected"));
    }
  }

  private boolean tryToLeave(boolean suspending, long position) {
    if (obstacle != null || !recorder.prepareToLeave()) {
      return false;
    }
    try {
      crew.acknowledger.leave(suspending, position);
      LockSupport.parkNanos(LEAVING_NS);
    } catch (LaneClosedException _) {
      // The client has said goodbye.
    }
    crew.supervisor.end(0, suspending ? "suspended" : "leaving, as the node asked");
    return true;
  }

  private void handedOver(boolean move) {
    if (move && tryToLeave(false, 0)) {
      return;
    }
    if (!followed.getAndSet(true)) {
      checkpoints.noteStandby();
      Thread.ofPlatform().daemon().name("progress").start(this::reportProgress);
    }
  }

  private void reportProgress() {
    Machine machine = crew.machine;
    long stamp = 0;
    long notices = 0;
    try {
      while (true) {
        Thread.sleep(PROGRESS_MS);
        if (machine.notices.stamp() != stamp || machine.notices.observable() != notices) {
          stamp = machine.notices.stamp();
          notices = machine.notices.observable() + 1;
          machine.notices.send(Notice.PROGRESS, 0, 0);
        }
      }
    } catch (InterruptedException | LaneClosedException _) {
      // The stream is over, which its own threads find too.
    }
  }

  private void report(Message event) {
    if (obstacle == null || !event.equals(Checkpoints.PROTECTED)) {
      crew.supervisor.report(event);
    }
  }
}
