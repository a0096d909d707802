package dev.yonder.node.inventory;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A card's link to its host, which only NVML knows. A number is 0 where it does not say. */
record PcieLink(int generation, int width) {
  static PcieLink of(String uuid) {
    return Nvml.installed()
        .device(uuid)
        .map(
            device ->
                new PcieLink(
                    read("nvmlDeviceGetCurrPcieLinkGeneration", device),
                    read("nvmlDeviceGetCurrPcieLinkWidth", device)))
        .orElse(new PcieLink(0, 0));
  }

  private static int read(String function, MemorySegment device) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(JAVA_INT);
      return Nvml.installed().call(function, device, value) == Nvml.SUCCESS
          ? value.get(JAVA_INT, 0)
          : 0;
    }
  }
}
