package dev.yonder.gateway.liveness;

import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.Cordons;
import dev.yonder.gateway.lease.Moves;
import dev.yonder.gateway.lease.Preemptions;
import dev.yonder.gateway.lease.Standbys;
import dev.yonder.gateway.lease.Suspensions;
import dev.yonder.protocol.service.Failures;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does for running leases what nobody asks for: standbys, unfinished moves, suspensions, and the
 * end of those whose time is up. It works from the database alone, on one thread, which never waits
 * for a node.
 */
public final class Keeper implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Keeper.class);
  private static final long INTERVAL_MS = 250;

  private final Standbys standbys;
  private final Moves moves;
  private final Suspensions suspensions;
  private final Preemptions preemptions;
  private final Cancellations cancellations;
  private final Cordons cordons;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("keeper").factory());

  public Keeper(
      Standbys standbys,
      Moves moves,
      Suspensions suspensions,
      Preemptions preemptions,
      Cancellations cancellations,
      Cordons cordons) {
    this.standbys = standbys;
    this.moves = moves;
    this.suspensions = suspensions;
    this.preemptions = preemptions;
    this.cancellations = cancellations;
    this.cordons = cordons;
  }

  public void start() {
    var _ =
        thread.scheduleWithFixedDelay(
            this::keepOrLog, INTERVAL_MS, INTERVAL_MS, TimeUnit.MILLISECONDS);
  }

  public void keep() {
    cancellations.enforce();
    cordons.drain();
    standbys.tidy();
    moves.resume();
    standbys.replenish();
    suspensions.suspendIdle();
    preemptions.makeRoom();
  }

  /** Lets a round finish, since an interrupt would close the embedded database's file. */
  @Override
  public void close() {
    thread.close();
  }

  private void keepOrLog() {
    try {
      keep();
    } catch (RuntimeException e) {
      log.warn("the upkeep of leases failed, and will be tried again: {}", Failures.describe(e));
    }
  }
}
