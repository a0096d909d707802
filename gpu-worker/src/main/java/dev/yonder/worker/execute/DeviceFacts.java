package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;

/** What never changes, in one reply: every device attribute, and the text of every result code. */
final class DeviceFacts implements Dispatcher.DeviceCalls {
  /** Well past CU_DEVICE_ATTRIBUTE_MAX, which grows with each driver. */
  private static final int ATTRIBUTES = 256;

  private final Driver driver;
  private final Reply reply;
  private final long scratch;

  DeviceFacts(Arena arena, Driver driver, Reply reply) {
    this.driver = driver;
    this.reply = reply;
    scratch = Native.allocate(arena, Long.BYTES);
  }

  @Override
  public int yoDescribeDevice() {
    reply.add(ATTRIBUTES);
    for (int attribute = 0; attribute < ATTRIBUTES; attribute++) {
      reply.add(driver.cuDeviceGetAttribute(scratch, attribute, Gpu.DEVICE));
      reply.add(Native.getInt(scratch));
    }
    for (int result : Results.all()) {
      if (driver.cuGetErrorString(result, scratch) == Results.CUDA_SUCCESS) {
        reply.add(result);
        reply.addString(Native.getLong(scratch));
      }
    }
    return Results.CUDA_SUCCESS;
  }
}
