package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;

/**
 * The lines that changes to exposed memory travel as.
 *
 * <pre>
 *  0         8                       16
 *  +---------+-----------------------+----------+
 *  | address | mask of changed bytes | 64 bytes |
 *  +---------+-----------------------+----------+
 * </pre>
 */
final class PatchLines {
  static final int LINE_BYTES = 64;
  static final int RECORD_BYTES = 16 + LINE_BYTES;

  private static final long LOW_BITS = 0x7F7F_7F7F_7F7F_7F7FL;
  private static final long GATHER_HIGH_BITS = 0x0002_0408_1020_4081L;

  private PatchLines() {}

  static long address(long record) {
    return Native.getLong(record);
  }

  /** The bits of the line at an address whose bytes lie in the range. */
  static long maskOf(long line, long address, long size) {
    long from = Math.max(line, address);
    long to = Math.min(line + LINE_BYTES, address + size);
    return from >= to ? 0 : -1L >>> (LINE_BYTES - (to - from)) << (from - line);
  }

  /**
   * Records how the bytes under a mask differ from their shadow, and brings that up to date. A
   * kernel may be writing them, so they are read once.
   */
  static void record(long record, long address, long mask, long bytes, long shadow) {
    if (mask != -1) {
      Native.copy(shadow, record + 16, LINE_BYTES);
    }
    int first = Long.numberOfTrailingZeros(mask);
    Native.copy(bytes + first, record + 16 + first, Long.bitCount(mask));
    long changed = 0;
    for (int index = 0; index < LINE_BYTES; index += Long.BYTES) {
      long word = Native.getLong(record + 16 + index);
      long difference = word ^ Native.getLong(shadow + index);
      long highBits = (((difference & LOW_BITS) + LOW_BITS) | difference) & ~LOW_BITS;
      changed |= ((highBits * GATHER_HIGH_BITS) >>> 56) << index;
      Native.putLong(shadow + index, word);
    }
    Native.putLong(record, address);
    Native.putLong(record + 8, changed);
  }

  /** Writes the changed bytes that lie under a mask. */
  static void apply(long record, long within, long destination) {
    long mask = Native.getLong(record + 8) & within;
    if (mask == -1) {
      Native.copy(record + 16, destination, LINE_BYTES);
      return;
    }
    for (; mask != 0; mask &= mask - 1) {
      int index = Long.numberOfTrailingZeros(mask);
      Native.putByte(destination + index, Native.getByte(record + 16 + index));
    }
  }
}
