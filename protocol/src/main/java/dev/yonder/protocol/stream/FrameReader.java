package dev.yonder.protocol.stream;

import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a lane into whole frames, numbered from 1 without a gap. A length is checked before its body
 * is waited for. For one thread.
 */
public final class FrameReader {
  /** Bounds the part of the next frame that must be moved to the buffer's start. */
  private static final int READ_AHEAD_BYTES = 256 << 10;

  private final Lane lane;
  private final long buffer;
  private final CallFrame frame = new CallFrame();
  private int start;
  private int end;
  private int wanted = CallFrame.HEADER_BYTES;
  private long sequence;
  private long position;

  public FrameReader(Arena arena, Lane lane) {
    this(arena, lane, 0, 0);
  }

  /** For a lane that starts after this many bytes and frames. */
  public FrameReader(Arena arena, Lane lane, long position, long sequence) {
    this.position = position;
    this.sequence = sequence;
    this.lane = lane;
    buffer = Native.allocate(arena, CallFrame.MAX_BYTES);
  }

  /** The next frame that has wholly arrived. It is valid until the next call of either method. */
  public @Nullable CallFrame next() {
    wanted = CallFrame.HEADER_BYTES;
    if (end - start < wanted) {
      return null;
    }
    frame.wrap(buffer + start);
    wanted = frame.length();
    if (wanted < CallFrame.HEADER_BYTES || wanted > CallFrame.MAX_BYTES || wanted % 8 != 0) {
      throw new MalformedFrameException(
          "a frame claims %s bytes; the size must be a multiple of 8 from %d to %d"
              .formatted(
                  Integer.toUnsignedString(wanted), CallFrame.HEADER_BYTES, CallFrame.MAX_BYTES));
    }
    if (frame.sequence() != sequence + 1) {
      throw new MalformedFrameException(
          "frame " + frame.sequence() + " came where " + (sequence + 1) + " was due");
    }
    if (end - start < wanted) {
      return null;
    }
    sequence++;
    start += wanted;
    position += wanted;
    return frame;
  }

  /** After {@link #next} gave null: reads what the lane has, and says whether there was any. */
  public boolean fill() {
    if (start > 0) {
      Native.copy(buffer + start, buffer, end - start);
      end -= start;
      start = 0;
    }
    int count = lane.read(buffer + end, Math.max(wanted, READ_AHEAD_BYTES) - end);
    end += count;
    return count > 0;
  }

  /** The bytes of all frames given out so far. */
  public long position() {
    return position;
  }
}
