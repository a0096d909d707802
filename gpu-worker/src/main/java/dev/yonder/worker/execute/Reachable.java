package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;

/**
 * Decides which addresses a stream may hand to the driver's copies and fills. The driver takes any
 * address that it does not know for host memory, which would be the worker's own. For the executing
 * thread.
 */
final class Reachable {
  private record Global(long address, long size) implements Ranges.Range {}

  private final Handles handles;
  private final DeviceMemory memory;
  private final Mirrors mirrors;
  private final Ranges<Global> globals = new Ranges<>();

  Reachable(Handles handles, DeviceMemory memory, Mirrors mirrors) {
    this.handles = handles;
    this.memory = memory;
    this.mirrors = mirrors;
  }

  void require(long address, long count, int elementBytes) {
    CudaException.require(count >= 0 && count <= Long.MAX_VALUE / elementBytes);
    long size = count * elementBytes;
    CudaException.require(
        memory.isMapped(address, size)
            || mirrors.holds(address, size)
            || globals.holding(address, size) != null);
  }

  /** Admits the module global whose address and size are in the reply, while its owner lives. */
  void addGlobal(Reply reply, int owner) {
    Global global = new Global(Native.getLong(reply.slot(0)), Native.getLong(reply.slot(1)));
    if (global.size > 0 && !globals.overlaps(global.address, global.size)) {
      globals.add(global);
      handles.whenForgotten(owner, () -> globals.remove(global));
    }
  }
}
