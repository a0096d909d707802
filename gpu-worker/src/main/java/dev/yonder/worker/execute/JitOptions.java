package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * JIT options, from pairs of 8 bytes each for option and value. The client's log buffers are
 * replaced by the worker's own, and no pointer is let through. The items of the options that are
 * lists follow in the values of further pairs, whose option is -1: an address in one, and a name in
 * as many as it fills with its NUL.
 */
final class JitOptions {
  private static final int PAIR_BYTES = 16;
  private static final int LIST_BYTES = -1;
  private static final int INFO_LOG = 3;
  private static final int INFO_LOG_SIZE = 4;
  private static final int ERROR_LOG = 5;
  private static final int ERROR_LOG_SIZE = 6;
  private static final int SYMBOL_ADDRESSES = 18;

  /** For each option that is a list, the one that counts its items. */
  private static final Map<Integer, Integer> LISTS =
      Map.of(17, 19, SYMBOL_ADDRESSES, 19, 25, 26, 27, 28);

  private static final int LAST_KNOWN = 34;
  private static final int LOG_BYTES = 256 << 10;

  private final int count;
  private final long options;
  private final long values;

  JitOptions(Arena arena, long pairs, int length) {
    require(length % PAIR_BYTES == 0);
    int total = length / PAIR_BYTES;
    count =
        (int)
            LongStream.range(0, total)
                .takeWhile(index -> Native.getInt(pairs + index * PAIR_BYTES) != LIST_BYTES)
                .count();
    require(count <= 2 * LAST_KNOWN);
    options = Native.allocate(arena, (long) count * Integer.BYTES);
    values = Native.allocate(arena, (long) total * Long.BYTES);
    for (long index = 0; index < total; index++) {
      Native.putLong(values + index * Long.BYTES, Native.getLong(pairs + index * PAIR_BYTES + 8));
    }
    Map<Integer, Integer> numbers = new HashMap<>();
    for (long index = 0; index < count; index++) {
      int option = Native.getInt(pairs + index * PAIR_BYTES);
      Integer earlier = numbers.put(option, Native.getInt(values + index * Long.BYTES));
      require(
          option >= 0 && option <= LAST_KNOWN && (earlier == null || !LISTS.containsValue(option)));
      Native.putInt(options + index * Integer.BYTES, option);
    }
    replacePointers(arena, numbers, values + (long) total * Long.BYTES);
  }

  private void replacePointers(Arena arena, Map<Integer, Integer> numbers, long end) {
    long item = values + (long) count * Long.BYTES;
    for (long index = 0; index < count; index++) {
      int option = Native.getInt(options + index * Integer.BYTES);
      long value = values + index * Long.BYTES;
      if (option == INFO_LOG || option == ERROR_LOG) {
        Native.putLong(value, Native.allocate(arena, LOG_BYTES + 1));
      } else if (option == INFO_LOG_SIZE || option == ERROR_LOG_SIZE) {
        Native.putLong(value, Math.min(Integer.toUnsignedLong(Native.getInt(value)), LOG_BYTES));
      } else if (LISTS.containsKey(option)) {
        long items = Integer.toUnsignedLong(numbers.getOrDefault(LISTS.get(option), 0));
        require(items * Long.BYTES <= end - item);
        long list = Native.allocate(arena, items * Long.BYTES);
        Native.putLong(value, list);
        for (long at = list; at < list + items * Long.BYTES; at += Long.BYTES) {
          require(item < end);
          boolean isAddress = option == SYMBOL_ADDRESSES;
          Native.putLong(at, isAddress ? Native.getLong(item) : item);
          item = isAddress ? item + Long.BYTES : afterName(item, end);
        }
      }
    }
  }

  private static long afterName(long name, long end) {
    long word = name;
    while (word < end && Native.getByte(word + Long.BYTES - 1) != 0) {
      word += Long.BYTES;
    }
    require(word < end);
    return word + Long.BYTES;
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
        reply.add(LISTS.containsKey(option) ? 0 : value);
      }
    }
  }
}
