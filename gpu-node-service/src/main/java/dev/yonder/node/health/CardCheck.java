package dev.yonder.node.health;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.node.inventory.Nvml;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Asks NVML whether a card has failed. What NVML cannot say, as of a card with no ECC, is not held
 * against it. Each problem here needs a reset, so it lasts until the node is started again.
 */
final class CardCheck implements Check {
  private static final int GPU_IS_LOST = 15;
  private static final int RESET_REQUIRED = 16;
  private static final int UNCORRECTED = 1;
  private static final int SINCE_DRIVER_LOAD = 0;

  private final Nvml nvml;
  private final String uuid;
  private OptionalLong errorsAtFirst = OptionalLong.empty();
  private Optional<String> problem = Optional.empty();

  CardCheck(Nvml nvml, String uuid) {
    this.nvml = nvml;
    this.uuid = uuid;
  }

  @Override
  public Optional<String> problem() {
    if (problem.isEmpty()) {
      try (Arena arena = Arena.ofConfined()) {
        problem = examine(arena);
      }
    }
    return problem;
  }

  private Optional<String> examine(Arena arena) {
    MemorySegment handle = arena.allocate(ADDRESS);
    int result = nvml.call("nvmlDeviceGetHandleByUUID", arena.allocateFrom(uuid), handle);
    if (result != Nvml.SUCCESS) {
      return fatal(result);
    }
    MemorySegment device = handle.get(ADDRESS, 0);
    return errors(device, arena).or(() -> rows(device, arena));
  }

  private Optional<String> errors(MemorySegment device, Arena arena) {
    MemorySegment count = arena.allocate(JAVA_LONG);
    int result =
        nvml.call("nvmlDeviceGetTotalEccErrors", device, UNCORRECTED, SINCE_DRIVER_LOAD, count);
    if (result != Nvml.SUCCESS) {
      return fatal(result);
    }
    long errors = count.get(JAVA_LONG, 0);
    errorsAtFirst = OptionalLong.of(Math.min(errorsAtFirst.orElse(errors), errors));
    long added = errors - errorsAtFirst.getAsLong();
    return added == 0 ? Optional.empty() : Optional.of("uncorrected memory errors: " + added);
  }

  private Optional<String> rows(MemorySegment device, Arena arena) {
    MemorySegment failed = arena.allocate(JAVA_INT);
    int result =
        nvml.call(
            "nvmlDeviceGetRemappedRows",
            device,
            arena.allocate(JAVA_INT),
            arena.allocate(JAVA_INT),
            arena.allocate(JAVA_INT),
            failed);
    if (result != Nvml.SUCCESS) {
      return fatal(result);
    }
    return failed.get(JAVA_INT, 0) == 0
        ? Optional.empty()
        : Optional.of("a bad row of its memory could not be remapped");
  }

  private static Optional<String> fatal(int result) {
    return switch (result) {
      case GPU_IS_LOST -> Optional.of("NVML says that it has fallen off the bus");
      case RESET_REQUIRED -> Optional.of("NVML says that it needs a reset");
      default -> Optional.empty();
    };
  }
}
