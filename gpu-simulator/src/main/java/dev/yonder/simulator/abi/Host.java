package dev.yonder.simulator.abi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.MemorySegment;

/**
 * Reads and writes through a caller's C pointers. A null pointer is an invalid value; any other is
 * trusted, as NVIDIA's driver trusts it.
 */
@SuppressWarnings("restricted")
public final class Host {
  /** A field of a null struct has an address in the first page. */
  private static final long FIRST_PAGE_END = 4096;

  private Host() {}

  public static MemorySegment at(long pointer, long bytes) {
    DriverException.requireValid(pointer >= FIRST_PAGE_END && bytes >= 0);
    return MemorySegment.ofAddress(pointer).reinterpret(bytes);
  }

  public static int getInt(long pointer) {
    return at(pointer, Integer.BYTES).get(JAVA_INT_UNALIGNED, 0);
  }

  public static long getLong(long pointer) {
    return at(pointer, Long.BYTES).get(JAVA_LONG_UNALIGNED, 0);
  }

  /** Element {@code index} of an array of pointers. */
  public static long getElement(long array, long index) {
    DriverException.requireValid(array != 0);
    return getLong(array + index * Long.BYTES);
  }

  public static String getString(long pointer) {
    return at(pointer, Long.MAX_VALUE).getString(0);
  }

  public static void setInt(long pointer, int value) {
    at(pointer, Integer.BYTES).set(JAVA_INT_UNALIGNED, 0, value);
  }

  public static void setFloat(long pointer, float value) {
    at(pointer, Float.BYTES).set(JAVA_FLOAT_UNALIGNED, 0, value);
  }

  public static void setLong(long pointer, long value) {
    at(pointer, Long.BYTES).set(JAVA_LONG_UNALIGNED, 0, value);
  }

  /** For an output that the caller may decline with a null pointer. */
  public static void setLongIfWanted(long pointer, long value) {
    if (pointer != 0) {
      setLong(pointer, value);
    }
  }

  /** Writes as much as fits, then a NUL, and returns the number of bytes before the NUL. */
  public static int setString(long pointer, long capacity, String text) {
    DriverException.requireValid(capacity > 0);
    byte[] bytes = text.getBytes(UTF_8);
    int length = (int) Math.min(bytes.length, capacity - 1);
    MemorySegment buffer = at(pointer, capacity);
    MemorySegment.copy(bytes, 0, buffer, JAVA_BYTE, 0, length);
    buffer.set(JAVA_BYTE, length, (byte) 0);
    return length;
  }
}
