package dev.yonder.node.inventory;

import dev.yonder.protocol.v1.Gpu;
import dev.yonder.simulator.SimulatedDevice;
import java.util.List;

/** The one GPU of a node that simulates. */
public final class SimulatedInventory {
  private SimulatedInventory() {}

  public static List<Gpu> find() {
    return List.of(
        Gpu.newBuilder()
            .setUuid("GPU-simulated")
            .setName(SimulatedDevice.NAME)
            .setMemoryBytes(SimulatedDevice.MEMORY_BYTES)
            .setMajor(SimulatedDevice.MAJOR)
            .setMinor(SimulatedDevice.MINOR)
            .setMultiprocessors(SimulatedDevice.MULTIPROCESSORS)
            .setSimulated(true)
            .setCudaVersion(SimulatedDevice.CUDA_VERSION)
            .setDriverVersion(SimulatedDevice.DRIVER_VERSION)
            .build());
  }
}
