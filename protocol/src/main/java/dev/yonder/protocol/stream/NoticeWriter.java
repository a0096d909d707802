package dev.yonder.protocol.stream;

import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;

/**
 * Writes notices to a lane, in one order, from any thread.
 *
 * <pre>
 *  0             4      8         16      24
 *  +-------------+------+---------+-------+------+
 *  | body length | code | subject | value | body |
 *  +-------------+------+---------+-------+------+
 * </pre>
 */
public final class NoticeWriter {
  public static final int HEADER_BYTES = 24;
  private static final int CAPACITY = 32 << 10;

  private final Lane lane;
  private final long buffer;
  private int used;

  public NoticeWriter(Arena arena, Lane lane) {
    this.lane = lane;
    buffer = Native.allocate(arena, CAPACITY + HEADER_BYTES);
  }

  /** Small notices wait for {@link #flush}, so that a read-back and its wait share a packet. */
  public synchronized void add(Notice notice, long subject, long value, long body, int length) {
    Native.putInt(buffer + used, length);
    Native.putInt(buffer + used + 4, notice.code());
    Native.putLong(buffer + used + 8, subject);
    Native.putLong(buffer + used + 16, value);
    used += HEADER_BYTES;
    if (length > CAPACITY - used) {
      lane.write(buffer, used, body, length);
      used = 0;
    } else {
      Native.copy(body, buffer + used, length);
      used += length;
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
