package dev.yonder.gateway.lease;

import dev.yonder.protocol.journal.JournalKeys;

/**
 * How workers reach the cluster's journal.
 *
 * @param target HOST:PORT, or empty if the cluster has no journal
 */
public record JournalAccess(String target, String nodeToken) {
  public boolean exists() {
    return !target.isEmpty();
  }

  String keyFor(String clientId) {
    return JournalKeys.of(nodeToken, clientId);
  }

  /** Leaves out the token. */
  @Override
  public String toString() {
    return "JournalAccess[" + target + "]";
  }
}
