package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.util.Set;

/**
 * A load's JIT options, from pairs of 8 bytes each for option and value. The client's log buffers
 * are replaced by the worker's own, and no other pointer is let through.
 */
final class JitOptions {
  private static final int INFO_LOG = 3;
  private static final int INFO_LOG_SIZE = 4;
  private static final int ERROR_LOG = 5;
  private static final int ERROR_LOG_SIZE = 6;
  private static final Set<Integer> POINTERS = Set.of(17, 18, 25, 27);
  private static final int LAST_KNOWN = 34;
  private static final int LOG_BYTES = 256 << 10;

  private final int count;
  private final long options;
  private final long values;

  JitOptions(Arena arena, long pairs, int length) {
    count = length / 16;
    require(length % 16 == 0 && count <= 2 * LAST_KNOWN);
    options = Native.allocate(arena, (long) count * Integer.BYTES);
    values = Native.allocate(arena, (long) count * Long.BYTES);
    for (long index = 0; index < count; index++) {
      int option = Native.getInt(pairs + index * 16);
      long value = Native.getLong(pairs + index * 16 + 8);
      require(option >= 0 && option <= LAST_KNOWN && !POINTERS.contains(option));
      if (option == INFO_LOG || option == ERROR_LOG) {
        value = Native.allocate(arena, LOG_BYTES + 1);
      } else if (option == INFO_LOG_SIZE || option == ERROR_LOG_SIZE) {
        value = Math.min(Integer.toUnsignedLong((int) value), LOG_BYTES);
      }
      Native.putInt(options + index * Integer.BYTES, option);
      Native.putLong(values + index * Long.BYTES, value);
    }
  }

  int count() {
    return count;
  }

  long options() {
    return count == 0 ? 0 : options;
  }

  long values() {
    return count == 0 ? 0 : values;
  }

  /** Adds, for each option, the log or the value that the driver left. */
  void report(Reply reply) {
    for (long index = 0; index < count; index++) {
      int option = Native.getInt(options + index * Integer.BYTES);
      long value = Native.getLong(values + index * Long.BYTES);
      if (option == INFO_LOG || option == ERROR_LOG) {
        reply.addString(value);
      } else {
        reply.add(value);
      }
    }
  }
}
