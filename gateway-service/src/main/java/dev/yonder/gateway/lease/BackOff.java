package dev.yonder.gateway.lease;

import java.time.Duration;

/** A delay that doubles with each failure in a row. */
record BackOff(Duration first, Duration longest) {
  private static final int MOST_DOUBLINGS = 20;

  Duration after(int failures) {
    Duration delay = first.multipliedBy(1L << Math.clamp(failures - 1L, 0, MOST_DOUBLINGS));
    return delay.compareTo(longest) < 0 ? delay : longest;
  }
}
