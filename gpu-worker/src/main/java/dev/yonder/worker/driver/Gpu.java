package dev.yonder.worker.driver;

import static dev.yonder.worker.driver.CudaException.check;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;

/** The one device that a worker sees, with its primary context. */
public record Gpu(Driver driver, long context) {
  public static final int DEVICE = 0;
  private static final int OLDEST_DRIVER = 13000;
  private static final int CAPTURE_MODE_RELAXED = 2;

  /** Makes the context, and makes it current on this thread, which will execute the stream. */
  public static Gpu open(SymbolLookup symbols) {
    Driver driver = new Driver(symbols);
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Long.BYTES);
      check(driver.cuDriverGetVersion(out));
      if (Native.getInt(out) < OLDEST_DRIVER) {
        throw new IllegalStateException(
            "the driver supports CUDA %d, but %d is needed: install NVIDIA driver 580 or later"
                .formatted(Native.getInt(out), OLDEST_DRIVER));
      }
      check(driver.cuInit(0));

      check(driver.cuDevicePrimaryCtxRetain(out, DEVICE));
      Gpu gpu = new Gpu(driver, Native.getLong(out));
      gpu.useOnThisThread();
      return gpu;
    }
  }

  public void useOnThisThread() {
    check(driver.cuCtxSetCurrent(context));
    try (Arena arena = Arena.ofConfined()) {
      // Capture modes are the client's business.
      long mode = Native.allocate(arena, Integer.BYTES);
      Native.putInt(mode, CAPTURE_MODE_RELAXED);
      check(driver.cuThreadExchangeStreamCaptureMode(mode));
    }
  }
}
