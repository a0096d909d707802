package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;

/** The table of leases. Thread-safe. A lease's row is the lock for it and for its clients. */
public final class LeaseStore {
  private final Database database;

  public LeaseStore(Database database) {
    this.database = database;
  }

  public Optional<Lease> findLive(String tenant, String name) {
    return one("SELECT * FROM leases WHERE tenant_id = ? AND live_name = ?", tenant, name);
  }

  public List<Lease> live(String tenant) {
    return database
        .sql(
            "SELECT * FROM leases WHERE state = 'ACTIVE' AND tenant_id = ? ORDER BY created_at, id")
        .param(tenant)
        .query((row, _) -> lease(row))
        .list();
  }

  long countLive() {
    return database
        .sql("SELECT COUNT(*) FROM leases WHERE state = 'ACTIVE'")
        .query(Long.class)
        .single();
  }

  Optional<Lease> lockLive(String tenant, String name) {
    return one(
        "SELECT * FROM leases WHERE tenant_id = ? AND live_name = ? FOR UPDATE", tenant, name);
  }

  Optional<Lease> lock(String id) {
    return one("SELECT * FROM leases WHERE id = ? FOR UPDATE", id);
  }

  /** Throws {@code DuplicateKeyException} if a live lease has its GPU or its name. */
  void insert(Lease lease) {
    database
        .sql(
            """
            INSERT INTO leases (id, tenant_id, name, live_name, state, node_id, gpu_uuid,
              live_gpu_uuid, created_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(lease.id(), lease.tenant(), lease.name(), lease.name(), lease.state().name())
        .params(lease.nodeId(), lease.gpuUuid(), lease.gpuUuid(), timestamp(lease.createdAt()))
        .update();
  }

  /** Ends a locked lease, which frees its GPU and its name. */
  void end(Lease lease, Instant now) {
    if (!lease.state().canBecome(LeaseState.ENDED)) {
      throw new IllegalStateException("lease " + lease.id() + " cannot end from " + lease.state());
    }
    database
        .sql(
            """
            UPDATE leases SET state = 'ENDED', live_name = NULL, live_gpu_uuid = NULL, ended_at = ?
            WHERE id = ?
            """)
        .params(timestamp(now), lease.id())
        .update();
  }

  /** Forgets leases that ended before the instant, and their clients. */
  void prune(Instant before) {
    database.sql("DELETE FROM leases WHERE ended_at < ?").param(timestamp(before)).update();
  }

  private Optional<Lease> one(String query, Object... values) {
    return database.sql(query).params(values).query((row, _) -> lease(row)).optional();
  }

  private static Lease lease(ResultSet row) throws SQLException {
    return new Lease(
        row.getString("id"),
        row.getString("tenant_id"),
        row.getString("name"),
        LeaseState.valueOf(row.getString("state")),
        row.getString("node_id"),
        row.getString("gpu_uuid"),
        row.getObject("created_at", OffsetDateTime.class).toInstant());
  }
}
