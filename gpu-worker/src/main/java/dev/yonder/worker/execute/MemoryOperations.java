package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;

/**
 * Checks a batch of stream memory operations, which a frame carries as the driver takes them. For
 * the executing thread.
 *
 * <pre>
 *  0      4                 8         16      24      28        48
 *  +------+-----------------+---------+-------+-------+---------+
 *  | type | barrier's flags | address | value | flags | unused  |
 *  +------+-----------------+---------+-------+-------+---------+
 * </pre>
 */
final class MemoryOperations {
  static final int BYTES = 48;

  private static final int MAX_COUNT = 256;
  private static final int USED_BYTES = 28;
  private static final int WAIT_32 = 1;
  private static final int WRITE_32 = 2;
  private static final int FLUSH = 3;
  private static final int WAIT_64 = 4;
  private static final int WRITE_64 = 5;
  private static final int BARRIER = 6;

  private final Reachable reachable;
  private final long copy;
  private boolean anyWait;

  MemoryOperations(Arena arena, Reachable reachable) {
    this.reachable = reachable;
    copy = Native.allocate(arena, MAX_COUNT * BYTES);
  }

  /** Whether a stream may be waiting for a word, which a later frame may be about to write. */
  boolean anyWait() {
    return anyWait;
  }

  /** Gives the driver's array, which is good until the next. */
  long translate(long operations, int length) {
    require(length > 0 && length % BYTES == 0 && length <= MAX_COUNT * BYTES);
    Native.clear(copy, length);
    for (int offset = 0; offset < length; offset += BYTES) {
      long operation = copy + offset;
      Native.copy(operations + offset, operation, USED_BYTES);
      int type = Native.getInt(operation);
      anyWait = anyWait || type == WAIT_32 || type == WAIT_64;
      int size =
          switch (type) {
            case WAIT_32, WRITE_32 -> Integer.BYTES;
            case WAIT_64, WRITE_64 -> Long.BYTES;
            case FLUSH, BARRIER -> 0;
            default -> throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
          };
      if (size != 0) {
        Native.putLong(operation + 8, reachable.require(Native.getLong(operation + 8), size, 1));
      }
    }
    return copy;
  }
}
