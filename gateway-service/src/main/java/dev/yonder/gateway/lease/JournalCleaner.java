package dev.yonder.gateway.lease;

import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.service.Failures;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes ended clients' journals, on a thread of its own, so a slow journal delays nothing else.
 */
public final class JournalCleaner implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(JournalCleaner.class);
  private static final long INTERVAL_MS = 500;

  /** Deletes a client's journal, if there is one. */
  @FunctionalInterface
  public interface Deleter {
    void delete(String clientId) throws JournalException;
  }

  private final ClientStore clients;
  private final Deleter deleter;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("journal-cleaner").factory());
  private boolean failing;

  public JournalCleaner(ClientStore clients, Deleter deleter) {
    this.clients = clients;
    this.deleter = deleter;
  }

  public void start() {
    var _ =
        thread.scheduleWithFixedDelay(this::clean, INTERVAL_MS, INTERVAL_MS, TimeUnit.MILLISECONDS);
  }

  /** What it fails to delete stays noted in the database, for the next time or the next gateway. */
  void clean() {
    String failure = null;
    try {
      for (Client client : clients.withDeadJournals()) {
        try {
          deleter.delete(client.id());
          clients.noteJournalDeleted(client);
        } catch (JournalException e) {
          failure = Failures.describe(e);
          if (e.kind() == JournalException.Kind.UNAVAILABLE) {
            break;
          }
        }
      }
    } catch (RuntimeException e) {
      failure = Failures.describe(e);
    }
    if (failure != null && !failing && !thread.isShutdown()) {
      log.warn("a journal was not deleted, and will be tried again: {}", failure);
    }
    failing = failure != null;
  }

  /** Does not interrupt, since that would close the embedded database's file. */
  @Override
  public void close() {
    thread.shutdown();
  }
}
