package dev.yonder.node.health;

import static java.util.Objects.requireNonNull;

import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.GpuPools;
import dev.yonder.node.inventory.Nvml;
import dev.yonder.protocol.service.Failures;
import dev.yonder.protocol.v1.Gpu;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks the node's GPUs on a thread of its own, since a failing driver may block, and must not
 * hold up the node's reports. Thread-safe.
 */
public final class HealthWatch implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(HealthWatch.class);
  private static final long INTERVAL_SECONDS = 2;

  private final Map<String, Check> checks;
  private final Map<String, String> problems = new ConcurrentHashMap<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("health").factory());

  HealthWatch(Map<String, Check> checks) {
    this.checks = Map.copyOf(checks);
  }

  public static HealthWatch of(GpuPools pools, ClientTable clients) {
    Map<String, Check> checks = new HashMap<>();
    for (Gpu gpu : pools.gpus()) {
      String uuid = gpu.getUuid();
      WorkerPool pool = requireNonNull(pools.byUuid().get(uuid));
      Check probe = new ProbeCheck(pool::isWarm, pool::failures, () -> clients.isInUse(uuid));
      Check card = gpu.getSimulated() ? Optional::empty : new CardCheck(Nvml.installed(), uuid);
      checks.put(uuid, () -> card.problem().or(probe::problem));
    }
    return new HealthWatch(checks);
  }

  public HealthWatch start() {
    var _ = thread.scheduleWithFixedDelay(this::check, 0, INTERVAL_SECONDS, TimeUnit.SECONDS);
    return this;
  }

  /** What is wrong with each unhealthy GPU, by its UUID. */
  public Map<String, String> problems() {
    return Map.copyOf(problems);
  }

  void check() {
    checks.forEach(
        (uuid, check) -> {
          try {
            String problem = check.problem().orElse(null);
            if (problem == null) {
              if (problems.remove(uuid) != null) {
                log.info("{} is healthy again", uuid);
              }
            } else if (problems.put(uuid, problem) == null) {
              log.warn("{} is unhealthy: {}", uuid, problem);
            }
          } catch (RuntimeException e) {
            log.warn("{} could not be checked: {}", uuid, Failures.describe(e));
          }
        });
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
