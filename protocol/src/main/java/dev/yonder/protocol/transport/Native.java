package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * Native memory by address, with no object for each access. Nothing is checked here: a caller
 * checks every address and length that came from a peer.
 */
public final class Native {
  private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);
  private static final VarHandle WORD = JAVA_LONG.varHandle();
  private static final int CACHE_LINE = 64;

  private Native() {}

  /** Zeroed memory that lives as long as the arena. */
  public static long allocate(Arena arena, long size) {
    return arena.allocate(size, CACHE_LINE).address();
  }

  public static byte getByte(long address) {
    return ALL.get(JAVA_BYTE, address);
  }

  public static void putByte(long address, byte value) {
    ALL.set(JAVA_BYTE, address, value);
  }

  public static int getInt(long address) {
    return ALL.get(JAVA_INT_UNALIGNED, address);
  }

  public static void putInt(long address, int value) {
    ALL.set(JAVA_INT_UNALIGNED, address, value);
  }

  public static long getLong(long address) {
    return ALL.get(JAVA_LONG_UNALIGNED, address);
  }

  public static void putLong(long address, long value) {
    ALL.set(JAVA_LONG_UNALIGNED, address, value);
  }

  /** For an aligned word that another thread or process writes. */
  static long getLongVolatile(long address) {
    return (long) WORD.getVolatile(ALL, address);
  }

  static void putLongVolatile(long address, long value) {
    WORD.setVolatile(ALL, address, value);
  }

  /** The ranges may overlap. */
  public static void copy(long source, long destination, long length) {
    MemorySegment.copy(ALL, source, ALL, destination, length);
  }

  /** Both the address and the length are multiples of 8. */
  public static void clear(long address, int length) {
    for (int offset = 0; offset < length; offset += Long.BYTES) {
      putLong(address + offset, 0);
    }
  }

  /** The offset of the first byte that differs, or -1. */
  public static long mismatch(long first, long second, long length) {
    return MemorySegment.mismatch(ALL, first, first + length, ALL, second, second + length);
  }

  /** The bytes before the NUL. */
  public static int stringLength(long address) {
    int length = 0;
    while (getByte(address + length) != 0) {
      length++;
    }
    return length;
  }
}
