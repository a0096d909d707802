package dev.yonder.gateway.liveness;

import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.protocol.service.Failures;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives up on silent nodes, ends the clients that have not come back, and forgets what is long
 * past. On one thread.
 */
public final class Sweeper implements AutoCloseable {
  public static final Duration INTERVAL = Duration.ofMillis(500);

  private static final Logger log = LoggerFactory.getLogger(Sweeper.class);
  private static final Duration LONGEST_GAP = Duration.ofSeconds(4);
  private static final Duration HISTORY = Duration.ofDays(7);
  private static final Duration PRUNE_INTERVAL = Duration.ofHours(1);

  private final NodeStore nodes;
  private final Leases leases;
  private final Audit audit;
  private final InstantSource clock;
  private final Duration nodeTimeout;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("sweeper").factory());
  private Instant lastSweep = Instant.EPOCH;
  private Instant listeningSince = Instant.EPOCH;
  private Instant nextPrune = Instant.EPOCH;

  public Sweeper(
      NodeStore nodes, Leases leases, Audit audit, InstantSource clock, Duration nodeTimeout) {
    this.nodes = nodes;
    this.leases = leases;
    this.audit = audit;
    this.clock = clock;
    this.nodeTimeout = nodeTimeout;
  }

  public void start() {
    long intervalMs = INTERVAL.toMillis();
    var _ =
        thread.scheduleWithFixedDelay(
            this::sweepOrLog, intervalMs, intervalMs, TimeUnit.MILLISECONDS);
  }

  public void sweep() {
    Instant now = clock.instant();
    // Silence means nothing while the gateway itself was down or paused and could not have heard.
    if (now.isAfter(lastSweep.plus(LONGEST_GAP))) {
      listeningSince = now;
    }
    Instant cutoff = now.minus(nodeTimeout);
    if (listeningSince.isBefore(cutoff)) {
      for (Node node : nodes.silentSince(cutoff)) {
        if (nodes.move(node, NodeState.LOST)) {
          log.warn("node {} is lost: silent for {} s", node.id(), nodeTimeout.toSeconds());
        }
      }
    }
    leases.endAbandoned();
    if (listeningSince.isBefore(now.minus(Leases.RECONNECT_LIMIT))) {
      leases.expire();
    }
    if (now.isAfter(nextPrune)) {
      leases.prune(HISTORY);
      audit.prune();
      nodes.prune(now.minus(HISTORY));
      nextPrune = now.plus(PRUNE_INTERVAL);
    }
    lastSweep = now;
  }

  /** Lets a sweep finish, since an interrupt would close the embedded database's file. */
  @Override
  public void close() {
    thread.close();
  }

  private void sweepOrLog() {
    try {
      sweep();
    } catch (RuntimeException e) {
      log.warn("a sweep failed, and will be tried again: {}", Failures.describe(e));
    }
  }
}
