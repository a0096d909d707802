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

  /** After a tail has landed another is likely, of which little should pass through the buffer. */
  private static final int SHORT_READ_AHEAD_BYTES = 256;

  private final Lane lane;
  private final long buffer;
  private final CallFrame frame = new CallFrame();
  private int start;
  private int end;
  private int wanted = CallFrame.HEADER_BYTES;
  private long sequence;
  private long position;
  private int readAhead = READ_AHEAD_BYTES;
  private @Nullable Landing landing;

  /** While a tail is being read to its place: that place, its size, and how much is there. */
  private long tail;

  private int tailLength;
  private int tailRead;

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

  /** From now on a frame's bytes may not lie in one piece, so it cannot be recorded. */
  public void landWith(Landing target) {
    landing = target;
  }

  /** The next frame that has wholly arrived. It is valid until the next call of either method. */
  public @Nullable CallFrame next() {
    if (tail != 0) {
      return nextLanded();
    }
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
      if (landing != null && wanted > READ_AHEAD_BYTES) {
        tryToLand(landing);
      }
      return null;
    }
    readAhead = READ_AHEAD_BYTES;
    sequence++;
    start += wanted;
    position += wanted;
    return frame;
  }

  /** After {@link #next} gave null: reads what the lane has, and says whether there was any. */
  public boolean fill() {
    if (tail != 0) {
      int count = lane.read(tail + tailRead, tailLength - tailRead);
      tailRead += count;
      return count > 0;
    }
    if (start > 0) {
      Native.copy(buffer + start, buffer, end - start);
      end -= start;
      start = 0;
    }
    int count = lane.read(buffer + end, Math.max(wanted, readAhead) - end);
    end += count;
    return count > 0;
  }

  /** The bytes of all frames given out so far. */
  public long position() {
    return position;
  }

  private void tryToLand(Landing target) {
    int front = target.frontBytes(frame.call());
    if (front == 0
        || end - start < front
        || Native.getLong(buffer + start + front - Long.BYTES) != wanted - front) {
      return;
    }
    tail = target.place(frame, wanted - front);
    if (tail != 0) {
      tailLength = wanted - front;
      tailRead = end - start - front;
      end = start + front;
      Native.copy(buffer + end, tail, tailRead);
    }
  }

  private @Nullable CallFrame nextLanded() {
    if (tailRead < tailLength) {
      return null;
    }
    frame.wrap(buffer + start, tail);
    tail = 0;
    readAhead = SHORT_READ_AHEAD_BYTES;
    sequence++;
    start = end;
    position += wanted;
    wanted = CallFrame.HEADER_BYTES;
    return frame;
  }
}
