package dev.yonder.node.sample;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.node.client.WorkerOrders.Running;
import dev.yonder.node.inventory.Nvml;
import dev.yonder.protocol.v1.GpuSample;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;

/**
 * Reads a real card through NVML. A key is the name of the function after {@code nvmlDeviceGet},
 * then a dot and each number that selects something, then {@code #1} for its second result.
 */
final class CardMeter implements Meter {
  private static final String PREFIX = "nvmlDeviceGet";

  /** The keys of calls whose one result is a number of up to 64 bits. */
  private static final List<String> LIMITS =
      words(
          """
          Architecture Brand ComputeMode DefaultEccMode DisplayActive DisplayMode EnforcedPowerLimit
          GpuMaxPcieLinkGeneration MaxClockInfo.0 MaxClockInfo.1 MaxClockInfo.2 MaxClockInfo.3
          MaxPcieLinkGeneration MaxPcieLinkWidth MemoryBusWidth NumGpuCores PersistenceMode
          PowerManagementDefaultLimit PowerManagementLimit PowerManagementMode
          SupportedClocksEventReasons TemperatureThreshold.0 TemperatureThreshold.1
          TemperatureThreshold.2 TemperatureThreshold.3
          """);

  private static final List<String> SENSORS =
      words(
          """
          ClockInfo.0 ClockInfo.1 ClockInfo.2 ClockInfo.3 CurrentClocksEventReasons FanSpeed
          PerformanceState PowerUsage Temperature.0 TotalEccErrors.0.0 TotalEccErrors.1.0
          TotalEnergyConsumption
          """);

  /** NVML_FI_DEV_: the memory's temperature and the power drawn; then the limits on power. */
  private static final List<Integer> SENSOR_FIELDS = List.of(82, 185, 186);

  private static final List<Integer> LIMIT_FIELDS = List.of(187, 188, 189, 190, 192);

  // nvmlFieldValue_t: id:4 scope:4 timestamp:8 latency:8 type:4 result:4 value:8
  private static final int FIELD_BYTES = 40;
  private static final int TYPE_UNSIGNED_INT = 1;

  // nvmlMemory_v2_t: version:4 padding:4 total:8 reserved:8 free:8 used:8
  private static final int MEMORY_BYTES = 40;

  // nvmlProcessInfo_t: pid:4 padding:4 memory:8 gpuInstance:4 computeInstance:4
  private static final int PROCESS_BYTES = 24;
  private static final int MOST_PROCESSES = 1024;
  private static final long NOT_AVAILABLE = -1;

  private final Nvml nvml;
  private final String uuid;

  CardMeter(Nvml nvml, String uuid) {
    this.nvml = nvml;
    this.uuid = uuid;
  }

  /** One at a time, so that many watchers cannot crowd workers out of the driver. */
  @Override
  public synchronized GpuSample sample(List<Running> workers) {
    GpuSample.Builder sample = GpuSample.newBuilder();
    MemorySegment device = nvml.device(uuid).orElse(null);
    if (device == null) {
      return sample.build();
    }
    try (Arena arena = Arena.ofConfined()) {
      Reader reader = new Reader(device, arena);
      LIMITS.forEach(key -> reader.number(key, sample::putLimits));
      reader.pair("EccMode", sample::putLimits);
      reader.pair("PowerManagementLimitConstraints", sample::putLimits);
      LIMIT_FIELDS.forEach(id -> reader.field(id, sample::putLimits));
      SENSORS.forEach(key -> reader.number(key, sample::putSensors));
      SENSOR_FIELDS.forEach(id -> reader.field(id, sample::putSensors));
      reader.pair("EncoderUtilization", sample::putSensors);
      reader.pair("DecoderUtilization", sample::putSensors);
      reader.utilization(sample);
      reader.memory(sample);
      Map<Long, Long> bytesByPid = reader.processes();
      for (Running worker : workers) {
        Long bytes = bytesByPid.get(worker.pid());
        if (bytes != null && bytes != NOT_AVAILABLE) {
          sample.putClientBytes(worker.client(), bytes);
        }
      }
    }
    return sample.build();
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split("\\s+"));
  }

  /** The calls of one sample. One that fails leaves its key out. */
  private final class Reader {
    private final MemorySegment device;
    private final Arena arena;

    Reader(MemorySegment device, Arena arena) {
      this.device = device;
      this.arena = arena;
    }

    /** The slot starts as 0 and is little-endian, so a 32-bit result reads the same as 64 bits. */
    void number(String key, ObjLongConsumer<String> target) {
      List<String> parts = List.of(key.split("\\.", -1));
      List<Object> arguments = new ArrayList<>();
      parts.stream().skip(1).map(Integer::valueOf).forEach(arguments::add);
      MemorySegment value = arena.allocate(JAVA_LONG);
      arguments.add(value);
      if (get(parts.getFirst(), arguments.toArray())) {
        target.accept(key, value.get(JAVA_LONG, 0));
      }
    }

    void pair(String key, ObjLongConsumer<String> target) {
      MemorySegment first = arena.allocate(JAVA_LONG);
      MemorySegment second = arena.allocate(JAVA_LONG);
      if (get(key, first, second)) {
        target.accept(key, first.get(JAVA_LONG, 0));
        target.accept(key + "#1", second.get(JAVA_LONG, 0));
      }
    }

    void field(int id, ObjLongConsumer<String> target) {
      MemorySegment field = arena.allocate(FIELD_BYTES, Long.BYTES);
      field.set(JAVA_INT, 0, id);
      if (get("FieldValues", 1, field)
          && field.get(JAVA_INT, 28) == Nvml.SUCCESS
          && field.get(JAVA_INT, 24) == TYPE_UNSIGNED_INT) {
        target.accept("FieldValues." + id, Integer.toUnsignedLong(field.get(JAVA_INT, 32)));
      }
    }

    void utilization(GpuSample.Builder sample) {
      MemorySegment rates = arena.allocate(JAVA_INT, 2);
      if (get("UtilizationRates", rates)) {
        sample.putUsage("UtilizationRates", rates.getAtIndex(JAVA_INT, 0));
        sample.putUsage("UtilizationRates#1", rates.getAtIndex(JAVA_INT, 1));
      }
    }

    void memory(GpuSample.Builder sample) {
      MemorySegment memory = arena.allocate(MEMORY_BYTES, Long.BYTES);
      memory.set(JAVA_INT, 0, 2 << 24 | MEMORY_BYTES);
      if (get("MemoryInfo_v2", memory)) {
        sample.putLimits("MemoryTotal", memory.get(JAVA_LONG, 8));
        sample.putLimits("MemoryReserved", memory.get(JAVA_LONG, 16));
        sample.putUsage("MemoryUsed", memory.get(JAVA_LONG, 32));
      }
    }

    /** By the host's process ids, which match none of ours if the node is in a container. */
    Map<Long, Long> processes() {
      Map<Long, Long> bytesByPid = new HashMap<>();
      MemorySegment count = arena.allocateFrom(JAVA_INT, MOST_PROCESSES);
      MemorySegment list = arena.allocate((long) PROCESS_BYTES * MOST_PROCESSES, Long.BYTES);
      if (get("ComputeRunningProcesses_v3", count, list)) {
        for (long index = 0; index < count.get(JAVA_INT, 0); index++) {
          MemorySegment process = list.asSlice(index * PROCESS_BYTES);
          bytesByPid.put((long) process.get(JAVA_INT, 0), process.get(JAVA_LONG, 8));
        }
      }
      return bytesByPid;
    }

    private boolean get(String name, Object... arguments) {
      Object[] all = new Object[arguments.length + 1];
      all[0] = device;
      System.arraycopy(arguments, 0, all, 1, arguments.length);
      return nvml.call(PREFIX + name, all) == Nvml.SUCCESS;
    }
  }
}
