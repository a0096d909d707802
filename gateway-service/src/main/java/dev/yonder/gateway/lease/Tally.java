package dev.yonder.gateway.lease;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

/** Counts events on their lease, and in this gateway's metrics. Thread-safe. */
public final class Tally {
  private final LeaseStore leases;
  private final Counter checkpoints;
  private final Counter failovers;
  private final Counter replayDifferences;

  public Tally(LeaseStore leases, MeterRegistry meters) {
    this.leases = leases;
    this.checkpoints = meters.counter("yonder.checkpoints");
    this.failovers = meters.counter("yonder.failovers");
    this.replayDifferences = meters.counter("yonder.replay.differences");
  }

  void add(String leaseId, LeaseCounts more) {
    leases.count(leaseId, more);
    checkpoints.increment((double) more.checkpoints());
    failovers.increment((double) more.failovers());
    replayDifferences.increment((double) more.replayDifferences());
  }
}
