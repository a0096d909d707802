package dev.yonder.gateway.node;

import java.util.Locale;

/** A node's standing. Only registering makes it ready, from any state. */
public enum NodeState {
  READY,
  /** It has been silent for too long. */
  LOST,
  /** It said that it was stopping. */
  STOPPED;

  public boolean canBecome(NodeState next) {
    return switch (this) {
      case READY -> true;
      case LOST -> next != LOST;
      case STOPPED -> next == READY;
    };
  }

  /** The name in APIs and metrics. */
  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
