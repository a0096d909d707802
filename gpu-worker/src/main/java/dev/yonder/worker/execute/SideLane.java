package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.FrameReader;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.worker.driver.CudaException;
import java.lang.foreign.Arena;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The second lane: answers to callbacks, acknowledgements and heartbeats. Its thread never calls
 * the driver, so all of these move while the executing thread is blocked there.
 */
final class SideLane {
  private static final long HEARTBEAT_NS = TimeUnit.SECONDS.toNanos(1);
  private static final long SILENCE_MINUTES = 10;

  private final Lane lane;
  private final FrameReader frames;
  private final NoticeWriter notices;
  private final Mirrors mirrors;
  private final Callbacks callbacks;
  private final LongSupplier nanoClock;
  private volatile long taken;

  SideLane(Arena arena, Lane lane, Mirrors mirrors, Callbacks callbacks, LongSupplier nanoClock) {
    this.lane = lane;
    this.frames = new FrameReader(arena, lane);
    this.notices = new NoticeWriter(arena, lane);
    this.mirrors = mirrors;
    this.callbacks = callbacks;
    this.nanoClock = nanoClock;
  }

  /** Lets the client drop the stream up to this position. From the executing thread. */
  void acknowledge(long position) {
    taken = position;
    notices.send(Notice.ACKNOWLEDGEMENT, 0, position);
  }

  /** Serves the lane until it ends, which it reports by throwing. */
  void serve() {
    long heardNs = nanoClock.getAsLong();
    long beatNs = heardNs;
    while (true) {
      for (CallFrame frame = frames.next(); frame != null; frame = frames.next()) {
        execute(frame);
      }
      long nowNs = nanoClock.getAsLong();
      if (nowNs - beatNs >= HEARTBEAT_NS) {
        notices.send(Notice.ACKNOWLEDGEMENT, 0, taken);
        beatNs = nowNs;
      }
      if (frames.fill()) {
        heardNs = nowNs;
      } else if (nowNs - heardNs > TimeUnit.MINUTES.toNanos(SILENCE_MINUTES)) {
        throw new LaneClosedException("nothing was heard for " + SILENCE_MINUTES + " minutes");
      } else {
        lane.awaitReadable(HEARTBEAT_NS - (nowNs - beatNs));
      }
    }
  }

  private void execute(CallFrame frame) {
    switch (frame.call()) {
      case SideCall.HEARTBEAT -> {}
      case SideCall.ANSWER -> {
        frame.begin(1);
        long request = frame.nextSlot();
        if (!callbacks.answer(request)) {
          throw new MalformedFrameException("request " + request + " is not open");
        }
      }
      case SideCall.HOST_WRITE, SideCall.PATCH -> writeHostMemory(frame);
      default -> throw new MalformedFrameException("unknown second-lane call " + frame.call());
    }
  }

  private void writeHostMemory(CallFrame frame) {
    frame.begin(2);
    long subject = frame.nextSlot();
    int length = frame.nextLength();
    long bytes = frame.nextTail(length);
    try {
      if (frame.call() == SideCall.PATCH) {
        mirrors.yoPatch(subject, bytes, length);
      } else {
        mirrors.yoHostWrite(subject, bytes, length);
      }
    } catch (CudaException _) {
      throw new MalformedFrameException("an answer writes outside pinned memory");
    }
  }
}
