package dev.yonder.worker;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.execute.Supervisor;
import java.lang.foreign.Arena;

/**
 * Tells the node how much of the device's memory is in use. Only a simulated device is asked, since
 * NVML knows nothing of it. It has a thread of its own each time, so it holds up no stream.
 */
record MemoryGauge(Gpu gpu, Supervisor node) {
  void measure() {
    Thread.ofPlatform().daemon().name("memory-gauge").start(() -> node.report(read()));
  }

  /** With no number if the context has failed. */
  private Message read() {
    Message measured = Message.of("measured");
    try (Arena arena = Arena.ofConfined()) {
      long free = Native.allocate(arena, 2L * Long.BYTES);
      long total = free + Long.BYTES;
      boolean known =
          gpu.driver().cuCtxSetCurrent(gpu.context()) == 0
              && gpu.driver().cuMemGetInfo_v2(free, total) == 0;
      return known
          ? measured.with("bytes", Native.getLong(total) - Native.getLong(free))
          : measured;
    }
  }
}
