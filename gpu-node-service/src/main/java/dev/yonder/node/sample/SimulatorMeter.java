package dev.yonder.node.sample;

import dev.yonder.node.client.WorkerOrders.Running;
import dev.yonder.protocol.v1.GpuSample;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;

/**
 * Reads a simulated GPU, which has no sensors. Each worker simulates a device of its own, so it is
 * asked for its memory, and its use of one processor since the last sample is its utilization.
 */
final class SimulatorMeter implements Meter {
  private record Reading(Instant at, Duration processorTime) {}

  private final long memoryBytes;
  private final LongFunction<Duration> processorTimeOfPid;
  private final InstantSource clock;
  private Map<Long, Reading> lastByPid = Map.of();

  SimulatorMeter(long memoryBytes, LongFunction<Duration> processorTimeOfPid, InstantSource clock) {
    this.memoryBytes = memoryBytes;
    this.processorTimeOfPid = processorTimeOfPid;
    this.clock = clock;
  }

  static Duration processorTime(long pid) {
    return ProcessHandle.of(pid)
        .flatMap(process -> process.info().totalCpuDuration())
        .orElse(Duration.ZERO);
  }

  @Override
  public GpuSample sample(List<Running> workers) {
    GpuSample.Builder sample = GpuSample.newBuilder();
    List<CompletableFuture<OptionalLong>> answers =
        workers.stream().map(worker -> worker.measure().get()).toList();
    for (int index = 0; index < workers.size(); index++) {
      String client = workers.get(index).client();
      answers.get(index).join().ifPresent(bytes -> sample.putClientBytes(client, bytes));
    }
    long used = sample.getClientBytesMap().values().stream().mapToLong(Long::longValue).sum();
    return sample
        .putLimits("MemoryTotal", memoryBytes)
        .putLimits("MemoryReserved", 0)
        .putUsage("MemoryUsed", Math.min(used, memoryBytes))
        .putUsage("UtilizationRates", percentBusy(workers))
        .putUsage("UtilizationRates#1", 0)
        .build();
  }

  private synchronized long percentBusy(List<Running> workers) {
    if (workers.isEmpty()) {
      return 0;
    }
    Map<Long, Reading> readings = new HashMap<>();
    double busy = 0;
    for (Running worker : workers) {
      Reading now = new Reading(clock.instant(), processorTimeOfPid.apply(worker.pid()));
      Reading last = lastByPid.get(worker.pid());
      if (last != null && now.at().isAfter(last.at())) {
        busy +=
            (double) now.processorTime().minus(last.processorTime()).toNanos()
                / (double) Duration.between(last.at(), now.at()).toNanos();
      }
      readings.put(worker.pid(), now);
    }
    lastByPid = readings;
    return Math.clamp(Math.round(100 * busy), 0, 100);
  }
}
