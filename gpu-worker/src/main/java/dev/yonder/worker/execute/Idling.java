package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Lane;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * What the executing thread does when there is nothing to do: spin, since waking costs more than a
 * launch, and then sleep. Polls of the device space out as a wait grows long, so that they add at
 * most about 1% to it.
 */
final class Idling {
  /** With few cores, a spinning worker takes the one that its client or device needs. */
  private static final long SPIN_NS =
      Runtime.getRuntime().availableProcessors() >= 8 ? 2_000_000 : 30_000;

  private static final long LONGEST_POLL_NS = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long SLEEP_NS = TimeUnit.MINUTES.toNanos(1);

  private final Lane lane;
  private final LongSupplier nanoClock;
  private boolean idle;
  private long sinceNs;

  Idling(Lane lane, LongSupplier nanoClock) {
    this.lane = lane;
    this.nanoClock = nanoClock;
  }

  void reset() {
    idle = false;
  }

  void idle(boolean polling) {
    long nowNs = nanoClock.getAsLong();
    if (!idle) {
      idle = true;
      sinceNs = nowNs;
    }
    long idleNs = nowNs - sinceNs;
    if (idleNs < SPIN_NS) {
      Thread.onSpinWait();
    } else {
      lane.awaitReadable(polling ? Math.min(idleNs / 256, LONGEST_POLL_NS) : SLEEP_NS);
    }
  }
}
