package dev.yonder.gateway.lease;

import java.util.Locale;

/** A lease begins with its first client, and ends with its last. */
public enum LeaseState {
  ACTIVE,
  ENDED;

  boolean canBecome(LeaseState next) {
    return switch (this) {
      case ACTIVE -> next == ENDED;
      case ENDED -> false;
    };
  }

  /** The name in APIs. */
  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
