package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.OfferedGpu;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;

/**
 * The tables of leases and the GPUs that they hold. Thread-safe. A lease's row is the lock for it
 * and for its clients.
 */
public final class LeaseStore {
  private static final String NO_SPARE =
      "NOT EXISTS (SELECT 1 FROM holds WHERE lease_id = leases.id AND spare)";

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
            "SELECT * FROM leases WHERE live_name IS NOT NULL AND tenant_id = ? ORDER BY created_at, id")
        .param(tenant)
        .query((row, _) -> lease(row))
        .list();
  }

  public Optional<Lease> find(String id) {
    return one("SELECT * FROM leases WHERE id = ?", id);
  }

  public LeaseCounts counts(String id) {
    return database
        .sql("SELECT checkpoints, failovers, replay_differences FROM leases WHERE id = ?")
        .param(id)
        .query((row, _) -> new LeaseCounts(row.getLong(1), row.getLong(2), row.getLong(3)))
        .single();
  }

  public Optional<Spare> spareOf(String id) {
    return spares("lease_id = ?", id).stream().findFirst();
  }

  List<Spare> spares() {
    return spares("TRUE");
  }

  /** Throws {@code DuplicateKeyException} if the GPU is held, or the locked lease has a spare. */
  void holdSpare(Lease lease, OfferedGpu place) {
    hold(lease, place.node().id(), place.gpu().getUuid(), true);
  }

  void releaseSpare(Spare spare) {
    database
        .sql("DELETE FROM holds WHERE spare AND lease_id = ? AND node_id = ? AND gpu_uuid = ?")
        .params(spare.leaseId(), spare.nodeId(), spare.gpuUuid())
        .update();
  }

  void wantStandby(Lease lease) {
    database.sql("UPDATE leases SET wants_standby = TRUE WHERE id = ?").param(lease.id()).update();
  }

  /** Running leases that want standbys and hold no GPU for them, oldest first. */
  List<Lease> lackingSpare() {
    return all(
        "SELECT * FROM leases WHERE state = 'ACTIVE' AND wants_standby AND "
            + NO_SPARE
            + " ORDER BY created_at, id");
  }

  List<Lease> leaving(Instant now) {
    return all("SELECT * FROM leases WHERE state = 'ACTIVE' AND leaving_until > ?", timestamp(now));
  }

  /** Leases that have an idle client, and may be asked to suspend now. */
  List<Lease> dueForSuspension(Instant now) {
    return all(
        """
        SELECT * FROM leases WHERE state = 'ACTIVE' AND NOT wants_standby
          AND (suspend_after IS NULL OR suspend_after <= ?)
          AND (leaving_until IS NULL OR leaving_until <= ?)
          AND EXISTS (
            SELECT 1 FROM clients WHERE lease_id = leases.id AND clients.state = 'ATTACHED' AND idle)
        """,
        timestamp(now),
        timestamp(now));
  }

  int suspendAttempts(Lease lease) {
    return database
        .sql("SELECT suspend_attempts FROM leases WHERE id = ?")
        .param(lease.id())
        .query(Integer.class)
        .single();
  }

  void noteSuspendAttempts(Lease lease, int attempts, Instant next) {
    database
        .sql("UPDATE leases SET suspend_attempts = ?, suspend_after = ? WHERE id = ?")
        .params(attempts, timestamp(next), lease.id())
        .update();
  }

  List<Lease> activeOn(String nodeId) {
    return all("SELECT * FROM leases WHERE state = 'ACTIVE' AND node_id = ?", nodeId);
  }

  /** Leases that need a GPU other than those that they hold. */
  List<Lease> wantingGpu(Instant now) {
    return all(
        "SELECT * FROM leases WHERE state IN ('ACTIVE', 'SUSPENDED') AND (waiting_until > ? OR leaving_until > ?) AND "
            + NO_SPARE,
        timestamp(now),
        timestamp(now));
  }

  /** Leases that hold a GPU although every client has been without a worker since the instant. */
  List<Lease> unusedSince(Instant instant) {
    return all(
        """
        SELECT * FROM leases WHERE state = 'ACTIVE' AND NOT EXISTS (
          SELECT 1 FROM clients
          WHERE lease_id = leases.id AND live_part IS NOT NULL
            AND (clients.state <> 'DETACHED' OR detached_at > ?))
        """,
        timestamp(instant));
  }

  boolean isLeaving(String id, Instant now) {
    return one("SELECT * FROM leases WHERE id = ? AND leaving_until > ?", id, timestamp(now))
        .isPresent();
  }

  long countLive() {
    return database
        .sql("SELECT COUNT(*) FROM leases WHERE state IN ('ACTIVE', 'SUSPENDED')")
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
              live_gpu_uuid, created_at, gpu_name, driver_branch, wants_standby)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(lease.id(), lease.tenant(), lease.name(), lease.name(), lease.state().name())
        .params(lease.nodeId(), lease.gpuUuid(), lease.gpuUuid(), timestamp(lease.createdAt()))
        .params(lease.model().name(), lease.model().driverBranch(), lease.wantsStandby())
        .update();
    hold(lease, lease.nodeId(), lease.gpuUuid(), false);
  }

  /**
   * Gives a locked lease this GPU, which may be its spare. Throws {@code DuplicateKeyException} if
   * another has it.
   */
  Lease settle(Lease lease, OfferedGpu place) {
    require(lease, LeaseState.ACTIVE);
    String uuid = place.gpu().getUuid();
    database.sql("DELETE FROM holds WHERE lease_id = ? AND NOT spare").param(lease.id()).update();
    releaseSpare(new Spare(lease.id(), place.node().id(), uuid));
    hold(lease, place.node().id(), uuid, false);
    database
        .sql(
            """
            UPDATE leases SET state = 'ACTIVE', node_id = ?, gpu_uuid = ?, live_gpu_uuid = ?,
              leaving_until = NULL, waiting_until = NULL, suspend_attempts = 0, suspend_after = NULL
            WHERE id = ?
            """)
        .params(place.node().id(), uuid, uuid, lease.id())
        .update();
    return find(lease.id()).orElseThrow();
  }

  /** Frees a locked lease's GPU. */
  void suspend(Lease lease) {
    require(lease, LeaseState.SUSPENDED);
    release(lease);
    database
        .sql(
            "UPDATE leases SET state = 'SUSPENDED', live_gpu_uuid = NULL, leaving_until = NULL WHERE id = ?")
        .param(lease.id())
        .update();
  }

  /** Has no effect if the lease has left the GPU that it had when it was read. */
  void leaveUntil(Lease lease, Instant until) {
    database
        .sql(
            "UPDATE leases SET leaving_until = ? WHERE id = ? AND node_id = ? AND live_gpu_uuid = ?")
        .params(timestamp(until), lease.id(), lease.nodeId(), lease.gpuUuid())
        .update();
  }

  void waitUntil(String id, Instant until) {
    database
        .sql("UPDATE leases SET waiting_until = ? WHERE id = ?")
        .params(timestamp(until), id)
        .update();
  }

  void count(String id, LeaseCounts more) {
    database
        .sql(
            """
            UPDATE leases SET checkpoints = checkpoints + ?, failovers = failovers + ?,
              replay_differences = replay_differences + ?
            WHERE id = ?
            """)
        .params(more.checkpoints(), more.failovers(), more.replayDifferences(), id)
        .update();
  }

  /** Ends a locked lease, which frees its GPU and its name. */
  void end(Lease lease, Instant now) {
    require(lease, LeaseState.ENDED);
    release(lease);
    database
        .sql(
            """
            UPDATE leases SET state = 'ENDED', live_name = NULL, live_gpu_uuid = NULL, ended_at = ?
            WHERE id = ?
            """)
        .params(timestamp(now), lease.id())
        .update();
  }

  /** Forgets leases that ended before the instant, and their clients, once no journal is left. */
  void prune(Instant before) {
    database
        .sql(
            """
            DELETE FROM leases WHERE ended_at < ?
              AND NOT EXISTS (SELECT 1 FROM clients WHERE lease_id = leases.id AND journaled)
            """)
        .param(timestamp(before))
        .update();
  }

  private void hold(Lease lease, String nodeId, String gpuUuid, boolean spare) {
    database
        .sql("INSERT INTO holds (node_id, gpu_uuid, lease_id, spare) VALUES (?, ?, ?, ?)")
        .params(nodeId, gpuUuid, lease.id(), spare)
        .update();
  }

  /** Frees its GPUs, but its spare stays held for as long as a standby may have memory there. */
  private void release(Lease lease) {
    database
        .sql(
            """
            DELETE FROM holds WHERE lease_id = ?
              AND (NOT spare OR NOT EXISTS (SELECT 1 FROM standbys WHERE standbys.lease_id = ?))
            """)
        .params(lease.id(), lease.id())
        .update();
  }

  private List<Spare> spares(String condition, Object... values) {
    return database
        .sql("SELECT lease_id, node_id, gpu_uuid FROM holds WHERE spare AND " + condition)
        .params(values)
        .query((row, _) -> new Spare(row.getString(1), row.getString(2), row.getString(3)))
        .list();
  }

  private static void require(Lease lease, LeaseState next) {
    if (!lease.state().canBecome(next)) {
      throw new IllegalStateException(
          lease.id() + " cannot become " + next + " from " + lease.state());
    }
  }

  private List<Lease> all(String query, Object... values) {
    return database.sql(query).params(values).query((row, _) -> lease(row)).list();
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
        new GpuModel(row.getString("gpu_name"), row.getString("driver_branch")),
        row.getObject("created_at", OffsetDateTime.class).toInstant(),
        row.getBoolean("wants_standby"));
  }
}
