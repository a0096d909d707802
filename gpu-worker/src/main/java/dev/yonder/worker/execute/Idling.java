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

  /** Short enough for a checkpoint that is due not to wait long for the thread. */
  private static final long SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(200);

  private final Lane lane;
  private final LongSupplier nanoClock;
  private boolean idle;
  private long sinceNs;
  private long idleNs;
  private volatile long sleptNs;

  Idling(Lane lane, LongSupplier nanoClock) {
    this.lane = lane;
    this.nanoClock = nanoClock;
  }

  void reset() {
    idle = false;
  }

  /** False once it is time to sleep instead. */
  boolean spin() {
    long nowNs = nanoClock.getAsLong();
    if (!idle) {
      idle = true;
      sinceNs = nowNs;
    }
    idleNs = nowNs - sinceNs;
    Thread.onSpinWait();
    return idleNs < SPIN_NS;
  }

  /** With {@code mayBeWorking}, the time counts as the device's. */
  void sleep(boolean polling, boolean mayBeWorking) {
    lane.awaitReadable(polling ? Math.min(idleNs / 256, LONGEST_POLL_NS) : SLEEP_NS);
    if (!polling && !mayBeWorking) {
      long total = sleptNs + nanoClock.getAsLong() - sinceNs - idleNs;
      sleptNs = total;
    }
  }

  /** The time spent with nothing to wait for, which a replay would not take. For any thread. */
  long sleptNs() {
    return sleptNs;
  }
}
