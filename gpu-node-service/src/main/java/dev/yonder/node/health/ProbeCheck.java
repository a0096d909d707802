package dev.yonder.node.health;

import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Takes each spare worker's start, which makes a context, as a probe. One that fails beside a
 * client proves nothing, since the client may have all of the memory.
 */
final class ProbeCheck implements Check {
  private static final int FAILURES_IN_A_ROW = 3;

  private final BooleanSupplier warm;
  private final LongSupplier failures;
  private final BooleanSupplier inUse;
  private long excused;

  ProbeCheck(BooleanSupplier warm, LongSupplier failures, BooleanSupplier inUse) {
    this.warm = warm;
    this.failures = failures;
    this.inUse = inUse;
  }

  @Override
  public Optional<String> problem() {
    long total = failures.getAsLong();
    if (warm.getAsBoolean() || inUse.getAsBoolean()) {
      excused = total;
    }
    return total - excused < FAILURES_IN_A_ROW
        ? Optional.empty()
        : Optional.of("workers fail to start on it; the node's log says why");
  }
}
