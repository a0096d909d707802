package dev.yonder.worker.journal;

import dev.yonder.protocol.journal.JournalException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Repeats a call of the journal while its service is away. */
public final class Retries {
  private static final long FIRST_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(20);
  private static final long LONGEST_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long PATIENCE_NS = TimeUnit.MINUTES.toNanos(10);

  /** A call that may be repeated. */
  @FunctionalInterface
  public interface Attempt<T> {
    T run() throws JournalException;
  }

  private Retries() {}

  public static <T> T patiently(Attempt<T> attempt) throws JournalException {
    return within(PATIENCE_NS, attempt);
  }

  public static <T> T within(long patienceNs, Attempt<T> attempt) throws JournalException {
    long startNs = System.nanoTime();
    for (long pauseNs = FIRST_PAUSE_NS; ; pauseNs = Math.min(2 * pauseNs, LONGEST_PAUSE_NS)) {
      try {
        return attempt.run();
      } catch (JournalException e) {
        if (e.kind() != JournalException.Kind.UNAVAILABLE
            || System.nanoTime() - startNs > patienceNs) {
          throw e;
        }
      }
      LockSupport.parkNanos(pauseNs);
    }
  }

  /** For a read that a recovery cannot do without. */
  public static <T> T required(Attempt<T> attempt) {
    try {
      return patiently(attempt);
    } catch (JournalException e) {
      if (e.kind() == JournalException.Kind.FENCED) {
        throw new SupersededException(String.valueOf(e.getMessage()));
      }
      throw new UnrecoverableException("the journal cannot be read: " + e.getMessage());
    }
  }
}
