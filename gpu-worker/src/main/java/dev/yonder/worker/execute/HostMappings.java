package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import java.util.HashMap;
import java.util.Map;

/**
 * Makes mappings of physical memory on the host the mirrors of the client's pages. A mirror is
 * named by an address in the range of host memory. For the executing thread.
 */
final class HostMappings implements Dispatcher.HostMappingsCalls {
  private record Open(long mapping, long size) {}

  private final DeviceMemory memory;
  private final Mirrors mirrors;
  private final Reply reply;
  private final Map<Long, Open> byName = new HashMap<>();

  HostMappings(DeviceMemory memory, Mirrors mirrors, Reply reply) {
    this.memory = memory;
    this.mirrors = mirrors;
    this.reply = reply;
  }

  @Override
  public int yoOpenMapping(long name, long size, long mapping) {
    memory.openToHost(mapping, size);
    try {
      mirrors.addVariable(name, size, mapping, !reply.wasGiven());
    } catch (RuntimeException e) {
      memory.closeToHost(mapping);
      throw e;
    }
    byName.put(name, new Open(mapping, size));
    return CUDA_SUCCESS;
  }

  @Override
  public int yoCloseMapping(long name, long size) {
    Open open = byName.getOrDefault(name, new Open(0, 0));
    require(size > 0 && open.size == size);
    byName.remove(name);
    mirrors.removeVariable(name);
    memory.closeToHost(open.mapping);
    return CUDA_SUCCESS;
  }
}
