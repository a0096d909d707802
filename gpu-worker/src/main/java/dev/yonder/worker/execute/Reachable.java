package dev.yonder.worker.execute;

import dev.yonder.worker.driver.CudaException;

/**
 * Decides which addresses a stream may hand to the driver's copies and fills. The driver takes any
 * address that it does not know for host memory, which would be the worker's own. For the executing
 * thread.
 */
record Reachable(DeviceMemory memory, Mirrors mirrors, Globals globals) {
  /** Returns the address to give to the driver. */
  long require(long address, long count, int elementBytes) {
    CudaException.require(count >= 0 && count <= Long.MAX_VALUE / elementBytes);
    long size = count * elementBytes;
    if (memory.isMapped(address, size) || mirrors.holds(address, size)) {
      return address;
    }
    StandIns standIns = memory.standIns();
    long standIn = standIns == null ? 0 : standIns.cover(address, size);
    return standIn != 0 ? standIn : globals.translate(address, size);
  }

  /** Checks a frame's {@link Box}, and writes it as the driver takes it. */
  void copy3D(long wire, long target) {
    Box.translate(wire, target, Box.SOURCE, this, memory.handles());
    Box.translate(wire, target, Box.DESTINATION, this, memory.handles());
    Box.copyExtent(wire, target);
  }

  /** The reverse. */
  void describeCopy3D(long box, long wire) {
    Box.describe(box, wire, Box.SOURCE, memory.handles());
    Box.describe(box, wire, Box.DESTINATION, memory.handles());
    Box.copyExtent(box, wire);
  }
}
