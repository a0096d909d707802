package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.service.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import org.springframework.dao.DuplicateKeyException;

/**
 * The table of requests that wait for a GPU, of which a lease's name has at most one. Thread-safe.
 */
public final class WaiterStore {
  /**
   * How long a request that is not heard from keeps its place, as over a restart of the gateway.
   */
  private static final Duration MEMORY = Duration.ofMinutes(10);

  private final Database database;

  public WaiterStore(Database database) {
    this.database = database;
  }

  public Optional<Waiter> find(String id) {
    return where("id = ?", id).stream().findFirst();
  }

  Optional<Waiter> find(String tenant, String name) {
    return where("tenant_id = ? AND name = ?", tenant, name).stream().findFirst();
  }

  /** Those that are still asking, for a lease that has not begun. */
  List<Waiter> asking(Instant now) {
    return where(
        """
        expected_until > ? AND cancel_reason = '' AND NOT EXISTS (
          SELECT 1 FROM leases WHERE leases.tenant_id = waiters.tenant_id AND live_name = waiters.name)
        """,
        timestamp(now));
  }

  int count(String tenant, Instant now) {
    return database
        .sql("SELECT COUNT(*) FROM waiters WHERE tenant_id = ? AND expected_until > ?")
        .params(tenant, timestamp(now))
        .query(Integer.class)
        .single();
  }

  void insert(Hello hello, Instant now, Instant expectedUntil) {
    try {
      database
          .sql(
              "INSERT INTO waiters (id, tenant_id, name, user_name, gpus, since, expected_until, %s) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                  .formatted(TermsColumns.NAMES))
          .params("waiter-" + Secrets.random(6), hello.tenant(), hello.name(), hello.token().user())
          .params(hello.options().gpus(), timestamp(now), timestamp(expectedUntil))
          .params(TermsColumns.values(hello.options().terms()))
          .update();
    } catch (DuplicateKeyException _) {
      // Another process of the lease has just taken the place for both.
    }
  }

  /** False if it is not in the queue. */
  boolean expect(Hello hello, Instant until) {
    return database
            .sql("UPDATE waiters SET expected_until = ? WHERE tenant_id = ? AND name = ?")
            .params(timestamp(until), hello.tenant(), hello.name())
            .update()
        == 1;
  }

  void cancel(String tenant, String name, String reason) {
    database
        .sql("UPDATE waiters SET cancel_reason = ? WHERE tenant_id = ? AND name = ?")
        .params(reason, tenant, name)
        .update();
  }

  void remove(Hello hello) {
    database
        .sql("DELETE FROM waiters WHERE tenant_id = ? AND name = ?")
        .params(hello.tenant(), hello.name())
        .update();
  }

  /** Forgets an earlier request of this name that is over, so that a new one starts at the back. */
  void removeIfOver(Hello hello, Instant now) {
    database
        .sql(
            "DELETE FROM waiters WHERE tenant_id = ? AND name = ? AND (expected_until <= ? OR cancel_reason <> '')")
        .params(hello.tenant(), hello.name(), timestamp(now))
        .update();
  }

  void prune(Instant now) {
    database
        .sql("DELETE FROM waiters WHERE expected_until < ?")
        .param(timestamp(now.minus(MEMORY)))
        .update();
  }

  private List<Waiter> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM waiters WHERE " + condition)
        .params(values)
        .query(
            (row, _) ->
                new Waiter(
                    row.getString("id"),
                    row.getString("tenant_id"),
                    row.getString("name"),
                    row.getString("user_name"),
                    TermsColumns.read(row),
                    row.getInt("gpus"),
                    row.getObject("since", OffsetDateTime.class).toInstant(),
                    row.getString("cancel_reason")))
        .list();
  }
}
