package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The client of a {@link Rehearsal}: a lane that gives the frames it was told to, and throws if one
 * fails. An argument is a number, or an even count of ints. For one thread.
 */
final class ScriptedLane implements Lane {
  private final ByteBuffer frames = ByteBuffer.allocateDirect(4096).order(ByteOrder.LITTLE_ENDIAN);
  private final long start = MemorySegment.ofBuffer(frames).address();
  private long sequence;
  private int unanswered;

  void post(int call, Object... arguments) {
    add(call, 0, arguments);
  }

  void request(int call, Object... arguments) {
    add(call, CallFrame.AWAITED, arguments);
    unanswered++;
  }

  boolean awaitsReply() {
    return unanswered > 0;
  }

  @Override
  public int read(long address, int capacity) {
    int count = Math.min(capacity, frames.position());
    Native.copy(start, address, count);
    frames.flip().position(count).compact();
    return count;
  }

  @Override
  public void awaitReadable(long timeoutNs) {}

  /** The notices of a rehearsal are small, and so come whole in the first buffer. */
  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    for (long at = first; at < first + firstLength; ) {
      int code = Native.getInt(at + 4);
      int result = Native.getInt(at + 16);
      boolean isReply = code == Notice.REPLY.code();
      if (code == Notice.FAILURE.code() || (isReply && result != Results.CUDA_SUCCESS)) {
        throw new IllegalStateException(
            "frame %d gave %s".formatted(Native.getLong(at + 8), Results.name(result)));
      }
      unanswered -= isReply ? 1 : 0;
      at += NoticeWriter.HEADER_BYTES + Native.getInt(at);
    }
  }

  @Override
  public void close() {}

  private void add(int call, int flags, Object... arguments) {
    int header = frames.position();
    frames.putInt(0).putInt(flags << 16 | call).putLong(++sequence);
    for (Object argument : arguments) {
      frames.putLong(
          argument instanceof int[] tail
              ? (long) tail.length * Integer.BYTES
              : ((Number) argument).longValue());
    }
    for (Object argument : arguments) {
      if (argument instanceof int[] tail) {
        for (int word : tail) {
          frames.putInt(word);
        }
      }
    }
    frames.putInt(header, frames.position() - header);
  }
}
