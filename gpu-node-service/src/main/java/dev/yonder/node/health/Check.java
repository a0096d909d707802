package dev.yonder.node.health;

import java.util.Optional;

/** One way of finding that a GPU is unhealthy. It is run again and again, on one thread. */
@FunctionalInterface
interface Check {
  /** What is wrong, for a person. */
  Optional<String> problem();
}
