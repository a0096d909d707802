package dev.yonder.gateway.schedule;

import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.v1.Gpu;

/** What a GPU must share with a lease's first for the lease to be restored on it. */
public record GpuModel(String name, String driverBranch) {
  public static GpuModel of(Gpu gpu) {
    return new GpuModel(gpu.getName(), gpu.getDriverVersion().split("\\.", 2)[0]);
  }

  public boolean matches(OfferedGpu offered) {
    return equals(of(offered.gpu()));
  }

  @Override
  public String toString() {
    return name + " with driver " + driverBranch;
  }
}
