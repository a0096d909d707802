package dev.yonder.node.inventory;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Arrays;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A card's link to its host, which only NVML knows. Both numbers are 0 where it does not say. */
record PcieLink(int generation, int width) {
  private static final Logger log = LoggerFactory.getLogger(PcieLink.class);
  private static final PcieLink UNKNOWN = new PcieLink(0, 0);

  static PcieLink of(String uuid) {
    try (Arena arena = Arena.ofConfined()) {
      // NVML is never unloaded, since threads of its own may outlive nvmlShutdown.
      SymbolLookup nvml = SymbolLookup.libraryLookup("libnvidia-ml.so.1", Arena.global());
      call(nvml, "nvmlInit_v2");
      try {
        MemorySegment handle = arena.allocate(ADDRESS);
        call(nvml, "nvmlDeviceGetHandleByUUID", arena.allocateFrom(uuid), handle);
        MemorySegment generation = arena.allocate(JAVA_INT);
        MemorySegment width = arena.allocate(JAVA_INT);
        call(nvml, "nvmlDeviceGetCurrPcieLinkGeneration", handle.get(ADDRESS, 0), generation);
        call(nvml, "nvmlDeviceGetCurrPcieLinkWidth", handle.get(ADDRESS, 0), width);
        return new PcieLink(generation.get(JAVA_INT, 0), width.get(JAVA_INT, 0));
      } finally {
        call(nvml, "nvmlShutdown");
      }
    } catch (IllegalArgumentException | IllegalStateException e) {
      log.debug("the PCIe link of {} is unknown", uuid, e);
      return UNKNOWN;
    }
  }

  private static void call(SymbolLookup nvml, String name, MemorySegment... arguments) {
    MemoryLayout[] layouts = new MemoryLayout[arguments.length];
    Arrays.fill(layouts, ADDRESS);
    Object result;
    try {
      result =
          Linker.nativeLinker()
              .downcallHandle(nvml.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, layouts))
              .invokeWithArguments((Object[]) arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(name + " cannot be called", e);
    }
    if (!result.equals(0)) {
      throw new IllegalStateException(name + " returned " + result);
    }
  }
}
