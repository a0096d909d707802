package dev.yonder.gateway.schedule;

/**
 * How a tenant stands against the others.
 *
 * @param quota {@link Integer#MAX_VALUE} if it has none
 * @param lastTurn lower for one that was given a GPU longer ago
 */
public record Standing(int quota, int held, long lastTurn) {
  /** Negative if its quota has been lowered past what it holds. */
  public int room() {
    return quota - held;
  }

  Standing after(int charge, long turn) {
    return new Standing(quota, held + charge, turn);
  }
}
