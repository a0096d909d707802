package dev.yonder.journal.store;

import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalException.Kind;

/** How many bytes all journals hold together, and may hold. Thread-safe. */
public final class Space {
  private final long limitBytes;
  private long usedBytes;

  public Space(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  public synchronized void reserve(long bytes) throws JournalException {
    if (bytes > limitBytes - usedBytes) {
      throw new JournalException(
          Kind.FULL,
          "full: %d of its %d bytes (max-bytes) are used, and %d more are needed"
              .formatted(usedBytes, limitBytes, bytes));
    }
    usedBytes += bytes;
  }

  /** Counts bytes whatever the limit. */
  public synchronized void add(long bytes) {
    usedBytes += bytes;
  }

  public synchronized void release(long bytes) {
    usedBytes = Math.max(0, usedBytes - bytes);
  }

  public synchronized void measured(long bytes) {
    usedBytes = bytes;
  }

  public synchronized long usedBytes() {
    return usedBytes;
  }
}
