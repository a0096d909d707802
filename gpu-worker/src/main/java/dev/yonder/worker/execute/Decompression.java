package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;

/**
 * Checks a batch for the device's decompression engine. For the executing thread.
 *
 * <pre>
 * CUmemDecompressParams   0 source bytes   8 destination bytes   16 where the count goes
 *                        24 source   32 destination   40 algorithm
 * </pre>
 */
final class Decompression implements Dispatcher.DecompressionCalls {
  private static final int BYTES = 64;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Reachable reachable;

  Decompression(Driver driver, Handles handles, Reply reply, Reachable reachable) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.reachable = reachable;
  }

  /** Replies with the index of the operation at fault, or -1. */
  @Override
  public int yoDecompress(int stream, long operations, int length) {
    require(length > 0 && length % BYTES == 0);
    reply.add(-1);
    try (Arena arena = Arena.ofConfined()) {
      long copy = Native.allocate(arena, length);
      Native.copy(operations, copy, length);
      for (long each = copy; each < copy + length; each += BYTES) {
        translate(each + 16, Integer.BYTES);
        translate(each + 24, Native.getLong(each));
        // Its size is only a hint. The device writes it, and faults where a kernel would.
        translate(each + 32, 1);
      }
      return driver.cuMemBatchDecompressAsync(
          copy, length / BYTES, 0, reply.slot(0), handles.real(stream));
    }
  }

  private void translate(long field, long size) {
    Native.putLong(field, reachable.require(Native.getLong(field), size, 1));
  }
}
