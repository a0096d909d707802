package dev.yonder.gateway.tenant;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.AuditEntry;
import java.time.Duration;
import java.time.InstantSource;
import java.time.OffsetDateTime;
import java.util.List;

/** The log of who did what. It never holds a secret. Thread-safe. */
public final class Audit {
  public static final String DONE = "done";

  private static final Duration HISTORY = Duration.ofDays(90);
  private static final int CHARACTERS = 500;

  private final Database database;
  private final InstantSource clock;

  public Audit(Database database, InstantSource clock) {
    this.database = database;
    this.clock = clock;
  }

  public void note(Credential who, String action, String subject, String outcome) {
    insert(who.tenant(), who.user(), who.id(), action, subject, outcome);
  }

  /** What the gateway did by itself, to a tenant's lease or, with no tenant, to the cluster. */
  public void noteOwn(String tenant, String action, String subject) {
    insert(tenant, "", "", action, subject, DONE);
  }

  /** Newest first. With no tenant named, every tenant's. */
  public List<AuditEntry> read(String tenant, long before, int limit) {
    return database
        .sql(
            "SELECT * FROM audit WHERE ? IN ('', tenant_id) AND id < ? ORDER BY id DESC FETCH FIRST ? ROWS ONLY")
        .params(tenant, before, limit)
        .query(
            (row, _) ->
                AuditEntry.newBuilder()
                    .setId(row.getLong("id"))
                    .setUnixMs(
                        row.getObject("happened_at", OffsetDateTime.class)
                            .toInstant()
                            .toEpochMilli())
                    .setTenant(row.getString("tenant_id"))
                    .setUser(row.getString("user_name"))
                    .setToken(row.getString("token_id"))
                    .setAction(row.getString("action"))
                    .setSubject(row.getString("subject"))
                    .setOutcome(row.getString("outcome"))
                    .build())
        .list();
  }

  /** Forgets what is long past. */
  public void prune() {
    database
        .sql("DELETE FROM audit WHERE happened_at < ?")
        .param(timestamp(clock.instant().minus(HISTORY)))
        .update();
  }

  private void insert(
      String tenant, String user, String token, String action, String subject, String outcome) {
    database
        .sql(
            "INSERT INTO audit (happened_at, tenant_id, user_name, token_id, action, subject, outcome) VALUES (?, ?, ?, ?, ?, ?, ?)")
        .params(timestamp(clock.instant()), tenant, user, token, action)
        .params(PeerText.oneLine(subject, CHARACTERS), PeerText.oneLine(outcome, CHARACTERS))
        .update();
  }
}
