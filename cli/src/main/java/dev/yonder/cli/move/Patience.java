package dev.yonder.cli.move;

import java.time.Duration;

/** How long these commands wait. */
final class Patience {
  /** Longer than the gateway's own limit, so that the gateway's reason is heard. */
  static final Duration LIMIT = Duration.ofMinutes(11);

  private Patience() {}
}
