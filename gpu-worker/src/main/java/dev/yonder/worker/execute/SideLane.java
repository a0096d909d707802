package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.FrameReader;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.journal.Cursor;
import java.lang.foreign.Arena;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Reads the second lane: answers to callbacks, what the client has seen, and heartbeats. Its thread
 * never calls the driver, so all of these move while the executing thread is blocked there.
 */
final class SideLane {
  /** The client has been silent for as long as it may come back. */
  static final class SilenceException extends RuntimeException {
    private static final long serialVersionUID = 1;

    SilenceException() {
      super("nothing was heard from the client for ten minutes");
    }
  }

  private static final long SILENCE_NS = TimeUnit.MINUTES.toNanos(10);
  private static final long SLEEP_NS = TimeUnit.SECONDS.toNanos(1);

  private final Lane lane;
  private final Arena arena;
  private final Runnable onGoodbye;
  private final Mirrors mirrors;
  private final Callbacks callbacks;
  private final LongSupplier nanoClock;
  private final AtomicLong observed = new AtomicLong();
  private FrameReader frames;
  private Consumer<CallFrame> recorder = _ -> {};
  private volatile long position;
  private volatile boolean saidGoodbye;

  SideLane(
      Arena arena,
      Lane lane,
      Runnable onGoodbye,
      Mirrors mirrors,
      Callbacks callbacks,
      LongSupplier nanoClock) {
    this.lane = lane;
    this.arena = arena;
    this.frames = new FrameReader(arena, lane);
    this.onGoodbye = onGoodbye;
    this.mirrors = mirrors;
    this.callbacks = callbacks;
    this.nanoClock = nanoClock;
  }

  /** For a journaled stream, before anything is read. */
  void startAt(Cursor start, Consumer<CallFrame> journal) {
    frames = new FrameReader(arena, lane, start.side(), start.sideFrames());
    recorder = journal;
    position = start.side();
  }

  long position() {
    return position;
  }

  /** Waits until the client has said that it took this many of this worker's notices. */
  boolean awaitObserved(long notices, long timeoutNs) {
    for (long startNs = nanoClock.getAsLong(); observed.get() < notices; ) {
      if (nanoClock.getAsLong() - startNs > timeoutNs) {
        return false;
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
    }
    return true;
  }

  boolean saidGoodbye() {
    return saidGoodbye;
  }

  /** Takes the frames that the client made for earlier workers, and that the journal lacks. */
  void recollect(long end, Recollection recollection) {
    readUntil(end, recollection::add);
  }

  /** Serves the lane until it ends, which it reports by throwing. */
  void serve() {
    readUntil(Long.MAX_VALUE, this::execute);
  }

  private void readUntil(long end, Consumer<CallFrame> action) {
    long heardNs = nanoClock.getAsLong();
    while (frames.position() < end) {
      CallFrame frame = frames.next();
      if (frame != null) {
        recorder.accept(frame);
        if (frame.call() == SideCall.GOODBYE) {
          saidGoodbye = true;
          onGoodbye.run();
        }
        action.accept(frame);
        position = frames.position();
      } else if (frames.fill()) {
        heardNs = nanoClock.getAsLong();
      } else if (nanoClock.getAsLong() - heardNs > SILENCE_NS) {
        throw new SilenceException();
      } else {
        lane.awaitReadable(SLEEP_NS);
      }
    }
  }

  private void execute(CallFrame frame) {
    try {
      switch (frame.call()) {
        case SideCall.HEARTBEAT, SideCall.GOODBYE -> {}
        case SideCall.OBSERVED -> observed.incrementAndGet();
        case SideCall.ANSWER -> answer(frame);
        case SideCall.PATCH -> {
          frame.begin(2);
          long number = frame.nextSlot();
          int length = frame.nextLength();
          mirrors.yoPatch(number, frame.nextTail(length), length);
        }
        default -> throw new MalformedFrameException("unknown second-lane call " + frame.call());
      }
    } catch (CudaException _) {
      throw new MalformedFrameException("an answer writes outside pinned memory");
    }
  }

  private void answer(CallFrame frame) {
    frame.begin(4);
    long request = frame.nextSlot();
    long value = frame.nextSlot();
    frame.nextSlot();
    int length = frame.nextLength();
    if (Callbacks.isFetch(value)) {
      mirrors.fetched(value, frame.nextTail(length), length);
    }
    if (!callbacks.answer(request)) {
      throw new MalformedFrameException("request " + request + " is not open");
    }
  }
}
