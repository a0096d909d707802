package dev.yonder.node.client;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.mps.pool.WorkerUnavailableException;
import dev.yonder.mps.process.WorkerCommand;
import dev.yonder.mps.process.WorkerProcess;
import dev.yonder.protocol.v1.Gpu;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's GPUs, and the pool of workers for each. Thread-safe. */
public record GpuPools(List<Gpu> gpus, Map<String, WorkerPool> byUuid) implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(GpuPools.class);

  /** Starts a first worker for each GPU, and returns without waiting for them. */
  public static GpuPools start(List<Gpu> gpus, List<String> workerProgram, MeterRegistry meters) {
    Timers timers = Timers.system();
    Map<String, WorkerPool> pools = new HashMap<>();
    for (Gpu gpu : gpus) {
      log.info(
          "offering {} ({}, {} MiB){}",
          gpu.getName(),
          gpu.getUuid(),
          gpu.getMemoryBytes() >> 20,
          gpu.getSimulated() ? ", which is simulated" : "");
      WorkerCommand command =
          gpu.getSimulated()
              ? WorkerCommand.forSimulator(workerProgram)
              : WorkerCommand.forGpu(workerProgram, gpu.getUuid());
      WorkerPool pool = new WorkerPool(() -> WorkerProcess.start(command, timers), timers);
      Gauge.builder("yonder.node.workers.warm", pool, each -> each.isWarm() ? 1 : 0)
          .description("Workers that are ready and have no client")
          .tag("gpu", gpu.getUuid())
          .register(meters);
      FunctionCounter.builder("yonder.node.worker.failures", pool, WorkerPool::failures)
          .description("Spare workers that failed to start, or died unused")
          .tag("gpu", gpu.getUuid())
          .register(meters);
      pool.fill();
      pools.put(gpu.getUuid(), pool);
    }
    return new GpuPools(List.copyOf(gpus), Map.copyOf(pools));
  }

  public void awaitWarm() throws WorkerUnavailableException, InterruptedException {
    for (WorkerPool pool : byUuid.values()) {
      pool.awaitWarm();
    }
  }

  @Override
  public void close() {
    byUuid.values().forEach(WorkerPool::close);
  }
}
