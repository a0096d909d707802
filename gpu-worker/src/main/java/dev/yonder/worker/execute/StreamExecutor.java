package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_ERROR_NOT_READY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.FrameReader;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Peer;
import dev.yonder.worker.checkpoint.Copiers;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import dev.yonder.worker.driver.StandardStreams;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.SupersededException;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads one client's frames and executes them in order, on the thread that opened the GPU: first a
 * checkpoint's, then the journal's, then the client's. Launches, waits and copies allocate nothing
 * on the Java heap.
 */
public final class StreamExecutor {
  private static final long ACKNOWLEDGE_EVERY_BYTES = 1 << 20;
  private static final long HEARTBEAT_MS = 1000;
  private static final long GOODBYE_WAIT_MS = 200;
  private static final String NO_JOURNAL = "the lease has no journal";

  /** Keeps one thread's flood of launches from delaying the end of another's wait. */
  private static final int FRAMES_BETWEEN_POLLS = 32;

  private interface Work {
    void run() throws InterruptedException;
  }

  private final Supervisor supervisor;
  private final FrameReader frames;
  private final NoticeWriter notices;
  private final Acknowledger acknowledger;
  private final Machine machine;
  private final SideLane sideLane;
  private final Idling idling;
  private final @Nullable Recovery recovery;
  private final CountDownLatch sideLaneEnded = new CountDownLatch(1);
  private long acknowledged;
  private long lastSequence;

  /** The last frame was posted, or was told that the device is not ready. */
  private boolean mayBeWorking;

  private volatile long taken;

  /**
   * Takes a range that is already reserved.
   *
   * @param protection null for a stream with no journal
   */
  public StreamExecutor(
      Arena arena,
      Gpu gpu,
      AddressRange range,
      Lane calls,
      Lane side,
      StandardStreams streams,
      @Nullable Protection protection,
      Supervisor supervisor,
      LongSupplier nanoClock) {
    this.supervisor = supervisor;
    notices = new NoticeWriter(arena, calls);
    acknowledger = new Acknowledger(arena, side);
    idling = new Idling(calls, nanoClock);
    Cursor start = protection == null ? Cursor.START : protection.origin().start();
    Lane source = protection == null ? calls : protection.origin().replay();
    frames = new FrameReader(arena, source, start.calls(), start.callFrames());
    lastSequence = start.callFrames();
    notices.stamp(lastSequence);

    recovery = protection == null ? null : new Recovery(protection);
    machine =
        new Machine(
            arena,
            gpu,
            range,
            notices,
            streams.output(),
            recovery == null
                ? new Machine.Journaling(false, 0, _ -> {}, _ -> {})
                : recovery.journaling());
    if (protection == null) {
      frames.landWith(machine.parts.get(Copies.class));
    }
    machine.output.takeErrorsFrom(streams.errors());
    sideLane =
        new SideLane(
            arena, side, supervisor::expectEnd, machine.mirrors, machine.callbacks, nanoClock);
    if (recovery != null) {
      recovery.use(
          new Guardian.Crew(
              arena,
              range,
              machine,
              sideLane,
              acknowledger,
              new Copiers(gpu),
              supervisor,
              nanoClock,
              () -> nanoClock.getAsLong() - idling.sleptNs()));
    }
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

  /** Before {@link #run}. */
  public void use(ModuleCache cache) {
    machine.parts.get(CachedImages.class).use(cache, this::keep);
  }

  private boolean keep(long sequence, Image image) {
    Guardian guardian = guardian();
    return recovery == null || (guardian != null && guardian.keep(sequence, image));
  }

  /** Executes the stream until it ends. */
  public void run() {
    if (recovery == null) {
      start("heartbeat", this::beat);
    } else {
      // Reading a long journal must not look like silence.
      recovery.whenAttached(() -> start("heartbeat", this::beat));
      whenGuarded(guardian -> start("journal", guardian::appendForever));
    }
    start("side-lane", this::serveSideLane);
    guard(
        () -> {
          if (recovery != null) {
            recovery.restore();
          }
          serve();
        });
  }

  /** The node's requests, from any thread: {@code checkpoint}, {@code leave} or {@code suspend}. */
  public void command(Message command) {
    if (recovery == null) {
      supervisor.report(Guardian.failure(command, NO_JOURNAL));
    } else {
      whenGuarded(guardian -> guardian.command(command));
    }
  }

  /** A standby's connection, from any thread. */
  public void handOver(Peer peer, Message request) {
    if (recovery == null) {
      peer.refuse(RefusalCode.UNSUPPORTED.because(NO_JOURNAL));
    } else {
      whenGuarded(guardian -> guardian.handOver(peer, request));
    }
  }

  private void whenGuarded(Consumer<Guardian> action) {
    var _ = requireNonNull(recovery).guarded().thenAccept(action);
  }

  private @Nullable Guardian guardian() {
    return recovery == null ? null : recovery.guardian();
  }

  private void serve() {
    while (true) {
      if (step()) {
        idling.reset();
      } else if (!idling.spin()) {
        // A program may be watching pinned memory for a copy's bytes, and never wait.
        notices.flush();
        idling.sleep(
            machine.waits.needsPolling()
                || (!machine.recollection.isRealized()
                    && machine.recollection.isAwaitedBefore(lastSequence + 1)),
            mayBeWorking);
      }
    }
  }

  /** Does some of what there is to do, and says whether there was anything. */
  boolean step() {
    int executed = 0;
    for (CallFrame frame; executed < FRAMES_BETWEEN_POLLS && (frame = frames.next()) != null; ) {
      execute(frame);
      executed++;
    }
    if (frames.position() - acknowledged >= ACKNOWLEDGE_EVERY_BYTES) {
      acknowledged = frames.position();
      taken = acknowledged;
      acknowledgeTaken(false);
    }
    boolean answered = machine.waits.needsPolling() && machine.waits.poll();
    if (!machine.recollection.isRealized()) {
      machine.recollection.allows(lastSequence + 1);
    }
    boolean tended = recovery != null && recovery.tend(frames.position());
    return executed > 0 || answered || frames.fill() || tended;
  }

  private void execute(CallFrame frame) {
    long sequence = frame.sequence();
    Recollection recollection = machine.recollection;
    while (!recollection.isRealized() && !recollection.allows(sequence)) {
      machine.waits.pollOrPause();
    }
    Guardian guardian = guardian();
    if (guardian != null) {
      guardian.record(frame, false);
    }
    lastSequence = sequence;
    notices.stamp(sequence);
    Recollection.Observation seen = recollection.replyTo(sequence);
    int result = machine.execute(frame, seen);
    mayBeWorking = !frame.isAwaited() || result == CUDA_ERROR_NOT_READY;
    if (Results.isFault(result)) {
      machine.output.forwardErrors();
    }
    if (seen != null) {
      finishReplayed(frame, seen, result);
    } else if (result == Reply.DEFERRED) {
      return;
    } else if (frame.isAwaited()) {
      machine.reply.send(result);
    } else if (result != CUDA_SUCCESS) {
      notices.send(Notice.FAILURE, sequence, (long) frame.call() << 32 | result);
    }
  }

  private void finishReplayed(CallFrame frame, Recollection.Observation seen, int firstResult) {
    int result = firstResult;
    // A query that said "done" is a wait.
    while (result == CUDA_ERROR_NOT_READY && seen.result() == CUDA_SUCCESS) {
      machine.waits.pollOrPause();
      result = machine.execute(frame, seen);
    }
    if (result == Reply.DEFERRED) {
      return;
    }
    if (result != CUDA_SUCCESS && seen.result() == CUDA_SUCCESS) {
      throw new UnrecoverableException(
          "%s (call %d) had succeeded, but gave %s when it was replayed"
              .formatted(Dispatcher.name(frame.call()), frame.sequence(), Results.name(result)));
    }
    machine.recollection.replied(frame.sequence());
  }

  private void beat() throws InterruptedException {
    while (true) {
      Thread.sleep(HEARTBEAT_MS);
      acknowledgeTaken(true);
      if (recovery != null) {
        recovery.tick();
      }
    }
  }

  /** What is being journaled is acknowledged by the journal's thread. */
  private void acknowledgeTaken(boolean asHeartbeat) {
    long calls = taken;
    long side = sideLane.position();
    Guardian guardian = guardian();
    if (recovery == null || (guardian != null && !guardian.isRecording())) {
      acknowledger.acknowledge(calls, side);
    } else if (asHeartbeat) {
      acknowledger.acknowledge(0, 0);
    }
  }

  private void serveSideLane() throws InterruptedException {
    try {
      if (recovery != null) {
        recovery.recollect();
      }
      sideLane.serve();
    } finally {
      sideLaneEnded.countDown();
    }
  }

  private void start(String name, Work work) {
    Thread.ofPlatform().daemon().name(name).start(() -> guard(work));
  }

  private void guard(Work work) {
    try {
      try {
        work.run();
      } catch (LaneClosedException e) {
        // The goodbye may still be unread on the other lane.
        boolean _ = sideLaneEnded.await(GOODBYE_WAIT_MS, TimeUnit.MILLISECONDS);
        supervisor.report(Message.of(sideLane.saidGoodbye() ? "goodbye" : "disconnected"));
        supervisor.end(0, "the client has gone: " + e.getMessage());
      }
    } catch (SideLane.SilenceException | SupersededException e) {
      supervisor.end(0, String.valueOf(e.getMessage()));
    } catch (MalformedFrameException e) {
      refuse("the call stream is malformed: " + e.getMessage());
    } catch (UnrecoverableException e) {
      refuse(String.valueOf(e.getMessage()));
    } catch (InterruptedException _) {
      supervisor.end(1, "a thread was interrupted");
    }
  }

  private void refuse(String reason) {
    if (recovery != null && recovery.hasFallback()) {
      supervisor.end(1, "cannot stand by: " + reason);
    } else {
      endForGood(notices, acknowledger, supervisor, reason);
    }
  }
}
