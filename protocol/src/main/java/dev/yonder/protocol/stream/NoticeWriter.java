package dev.yonder.protocol.stream;

import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Writes notices to a lane, in one order, from any thread.
 *
 * <pre>
 *  0             4      8         16      24      32
 *  +-------------+------+---------+-------+-------+------+
 *  | body length | code | subject | value | stamp | body |
 *  +-------------+------+---------+-------+-------+------+
 * </pre>
 *
 * The stamp is the number of the last frame that the worker had begun to execute.
 */
public final class NoticeWriter {
  public static final int HEADER_BYTES = 32;

  /** A shorter body is cheaper to copy than to keep track of. */
  public static final int LEAST_LENT_BYTES = 256 << 10;

  private static final int CAPACITY = 32 << 10;

  private final Lane lane;
  private final long buffer;
  private final AtomicLong stamp = new AtomicLong();
  private int used;
  private long observable;

  public NoticeWriter(Arena arena, Lane lane) {
    this.lane = lane;
    buffer = Native.allocate(arena, CAPACITY + HEADER_BYTES);
  }

  /** Small notices wait for {@link #flush}, so that a read-back and its wait share a packet. */
  public void add(Notice notice, long subject, long value, long body, int length) {
    add(notice, subject, value, body, length, false);
  }

  /** With {@code lent}, a large body is {@linkplain Lane#lend lent} to the lane. */
  public synchronized void add(
      Notice notice, long subject, long value, long body, int length, boolean lent) {
    Native.putInt(buffer + used, length);
    Native.putInt(buffer + used + 4, notice.code());
    Native.putLong(buffer + used + 8, subject);
    Native.putLong(buffer + used + 16, value);
    Native.putLong(buffer + used + 24, stamp.get());
    used += HEADER_BYTES;
    observable += notice.isObserved() ? 1 : 0;
    if (lent && length >= LEAST_LENT_BYTES) {
      lane.lend(buffer, used, body, length);
      used = 0;
    } else if (length > CAPACITY - used) {
      lane.write(buffer, used, body, length);
      used = 0;
    } else {
      Native.copy(body, buffer + used, length);
      used += length;
    }
  }

  /** To be called before memory that may have been lent is changed or freed. */
  public void reclaim(long address, long length) {
    lane.reclaim(address, length);
  }

  public long stamp() {
    return stamp.get();
  }

  public void stamp(long sequence) {
    stamp.setRelease(sequence);
  }

  /** How many notices so far are of the kinds that a journaled client confirms. */
  public synchronized long observable() {
    return observable;
  }

  public void sendText(Notice notice, String text) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocateFrom(text);
      add(notice, 0, 0, bytes.address(), (int) bytes.byteSize() - 1);
      flush();
    }
  }

  public synchronized void flush() {
    lane.write(buffer, used, 0, 0);
    used = 0;
  }

  public void send(Notice notice, long subject, long value) {
    add(notice, subject, value, 0, 0);
    flush();
  }
}
