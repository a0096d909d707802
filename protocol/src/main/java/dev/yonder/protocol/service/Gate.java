package dev.yonder.protocol.service;

import java.util.HashMap;
import java.util.Map;

/**
 * Counts what is under way for each key, up to a limit. Only keys in use take memory. Thread-safe.
 */
public final class Gate {
  private final int limit;
  private final Map<String, Integer> counts = new HashMap<>();

  public Gate(int limit) {
    this.limit = limit;
  }

  public int limit() {
    return limit;
  }

  /** If this is true, {@link #leave} must follow, once. */
  public synchronized boolean enter(String key) {
    int count = counts.getOrDefault(key, 0);
    if (count == limit) {
      return false;
    }
    counts.put(key, count + 1);
    return true;
  }

  public synchronized void leave(String key) {
    counts.computeIfPresent(key, (_, count) -> count == 1 ? null : count - 1);
  }
}
