package dev.yonder.gateway.lease;

import java.util.Locale;

/** A lease begins with its first client, and ends with its last. */
public enum LeaseState {
  ACTIVE,
  /** It holds no GPU. Its clients are in the journal, and the first to recover takes one. */
  SUSPENDED,
  ENDED;

  boolean canBecome(LeaseState next) {
    return switch (this) {
      case ACTIVE -> true;
      case SUSPENDED -> next != SUSPENDED;
      case ENDED -> false;
    };
  }

  /** The name in APIs. */
  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
