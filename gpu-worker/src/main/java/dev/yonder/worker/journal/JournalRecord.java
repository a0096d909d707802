package dev.yonder.worker.journal;

import dev.yonder.protocol.stream.CallFrame;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * One record of the journal: whole frames of both lanes, in the order in which the worker took
 * them.
 *
 * <pre>
 *  0         8              40           72
 *  +---------+--------------+------------+--------+
 *  | version | start cursor | end cursor | frames |
 *  +---------+--------------+------------+--------+
 * </pre>
 *
 * The top bit of a frame's flags marks the second lane's.
 */
record JournalRecord(Cursor start, Cursor end, ByteBuffer frames) {
  static final int HEADER_BYTES = Long.BYTES + 2 * Cursor.BYTES;
  static final int SIDE_BIT = 1 << 31;
  private static final long VERSION = 1;

  static JournalRecord read(ByteBuffer bytes) {
    ByteBuffer buffer = bytes.slice().order(ByteOrder.LITTLE_ENDIAN);
    long version = buffer.getLong();
    if (version != VERSION) {
      throw new UnrecoverableException(
          "the journal has format " + version + ", and this worker reads " + VERSION);
    }
    return new JournalRecord(
        Cursor.read(buffer), Cursor.read(buffer), buffer.slice().order(ByteOrder.LITTLE_ENDIAN));
  }

  static void writeHeader(ByteBuffer record, Cursor start, Cursor end) {
    ByteBuffer buffer = record.slice().order(ByteOrder.LITTLE_ENDIAN).putLong(VERSION);
    start.write(buffer);
    end.write(buffer);
  }

  /** Copies one lane's frames, and returns their bytes. */
  long extract(boolean side, MemorySegment into) {
    MemorySegment source = MemorySegment.ofBuffer(frames);
    long used = 0;
    for (int offset = 0; offset < frames.limit(); ) {
      int length = frames.getInt(offset);
      if (length < CallFrame.HEADER_BYTES || length > frames.limit() - offset) {
        throw new UnrecoverableException("the journal holds a frame of " + length + " bytes");
      }
      if (((frames.getInt(offset + 4) & SIDE_BIT) != 0) == side) {
        MemorySegment.copy(source, offset, into, used, length);
        used += length;
      }
      offset += length;
    }
    return used;
  }
}
