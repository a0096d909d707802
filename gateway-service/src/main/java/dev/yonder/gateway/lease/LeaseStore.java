package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.GpuModel;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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

  /** How many GPUs each tenant holds, as {@link Lease#charge} counts them. */
  Map<String, Integer> heldByTenant() {
    Map<String, Integer> held = new HashMap<>();
    database
        .sql(
            "SELECT tenant_id, SUM(CASE WHEN wants_standby THEN 2 ELSE 1 END) FROM leases WHERE state = 'ACTIVE' GROUP BY tenant_id")
        .query(
            row -> {
              held.put(row.getString(1), row.getInt(2));
            });
    return held;
  }

  /**
   * Active leases that are giving way or may be told to now: lowest priority, then newest, first.
   */
  List<Lease> preemptible(Instant now) {
    return all(
        """
        SELECT * FROM leases WHERE state = 'ACTIVE' AND NOT wants_standby AND cancel_reason = ''
          AND (preempted OR ((suspend_after IS NULL OR suspend_after <= ?)
            AND (leaving_until IS NULL OR leaving_until <= ?)))
        ORDER BY priority, created_at DESC, id
        """,
        timestamp(now),
        timestamp(now));
  }

  /** Leases that are to give way, still hold their GPU, and may be told so again now. */
  List<Lease> slowToGiveWay(Instant now) {
    return all(
        "SELECT * FROM leases WHERE state = 'ACTIVE' AND preempted AND (suspend_after IS NULL OR suspend_after <= ?)",
        timestamp(now));
  }

  /** False, with nothing changed, unless it is active. */
  boolean setPreempted(Lease lease, boolean preempted) {
    return database
            .sql("UPDATE leases SET preempted = ? WHERE id = ? AND state = 'ACTIVE'")
            .params(preempted, lease.id())
            .update()
        == 1;
  }

  /** False if it has ended, or has been cancelled already. */
  boolean cancel(Lease lease, String reason) {
    return database
            .sql(
                "UPDATE leases SET cancel_reason = ? WHERE id = ? AND cancel_reason = '' AND state <> 'ENDED'")
            .params(reason, lease.id())
            .update()
        == 1;
  }

  /** Those that have been cancelled, and have yet to end. */
  List<Lease> cancelled() {
    return all(
        "SELECT * FROM leases WHERE state IN ('ACTIVE', 'SUSPENDED') AND cancel_reason <> ''");
  }

  List<Lease> outOfTime(Instant now) {
    return all(
        "SELECT * FROM leases WHERE state = 'ACTIVE' AND cancel_reason = '' AND ends_at <= ?",
        timestamp(now));
  }

  /** Leases on unhealthy GPUs that are not leaving, and may be asked to now. */
  List<Lease> dueToFlee(Instant now) {
    return all(
        """
        SELECT * FROM leases WHERE state = 'ACTIVE'
          AND (suspend_after IS NULL OR suspend_after <= ?)
          AND (leaving_until IS NULL OR leaving_until <= ?)
          AND EXISTS (
            SELECT 1 FROM gpus
            WHERE gpus.node_id = leases.node_id AND uuid = leases.gpu_uuid AND problem <> '')
        """,
        timestamp(now),
        timestamp(now));
  }

  List<Lease> activeOn(String nodeId) {
    return all("SELECT * FROM leases WHERE state = 'ACTIVE' AND node_id = ?", nodeId);
  }

  /** Leases that need a GPU other than those that they hold. */
  List<Lease> wantingGpu(Instant now) {
    return all(
        "SELECT * FROM leases WHERE state IN ('ACTIVE', 'SUSPENDED') AND cancel_reason = '' AND (waiting_until > ? OR leaving_until > ?) AND "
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
              live_gpu_uuid, created_at, gpu_name, driver_branch, wants_standby, user_name,
              ends_at, %s)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """
                .formatted(TermsColumns.NAMES))
        .params(lease.id(), lease.tenant(), lease.name(), lease.name(), lease.state().name())
        .params(lease.nodeId(), lease.gpuUuid(), lease.gpuUuid(), timestamp(lease.createdAt()))
        .params(lease.model().name(), lease.model().driverBranch(), lease.wantsStandby())
        .param(lease.user())
        .param(lease.endsAt() == null ? null : timestamp(lease.endsAt()))
        .params(TermsColumns.values(lease.terms()))
        .update();
    hold(lease, lease.nodeId(), lease.gpuUuid(), false);
  }

  /**
   * Gives a locked lease this GPU, which may be its spare. Throws {@code DuplicateKeyException} if
   * another has it.
   */
  Lease settle(Lease lease, OfferedGpu place, Instant now) {
    require(lease, LeaseState.ACTIVE);
    putOffEnd(lease, now);
    String uuid = place.gpu().getUuid();
    database.sql("DELETE FROM holds WHERE lease_id = ? AND NOT spare").param(lease.id()).update();
    releaseSpare(new Spare(lease.id(), place.node().id(), uuid));
    hold(lease, place.node().id(), uuid, false);
    database
        .sql(
            """
            UPDATE leases SET state = 'ACTIVE', node_id = ?, gpu_uuid = ?, live_gpu_uuid = ?,
              leaving_until = NULL, waiting_until = NULL, suspend_attempts = 0, suspend_after = NULL,
              preempted = FALSE, suspended_at = NULL
            WHERE id = ?
            """)
        .params(place.node().id(), uuid, uuid, lease.id())
        .update();
    return find(lease.id()).orElseThrow();
  }

  /** Frees a locked lease's GPU. */
  void suspend(Lease lease, Instant now) {
    require(lease, LeaseState.SUSPENDED);
    release(lease);
    database
        .sql(
            "UPDATE leases SET state = 'SUSPENDED', live_gpu_uuid = NULL, leaving_until = NULL, suspended_at = ? WHERE id = ?")
        .params(timestamp(now), lease.id())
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

  /** Time without a GPU does not count against a lease. */
  private void putOffEnd(Lease lease, Instant now) {
    Instant end = lease.endsAt();
    if (end != null) {
      database
          .sql("SELECT suspended_at FROM leases WHERE id = ? AND suspended_at IS NOT NULL")
          .param(lease.id())
          .query(OffsetDateTime.class)
          .optional()
          .ifPresent(
              since ->
                  database
                      .sql("UPDATE leases SET ends_at = ? WHERE id = ?")
                      .params(
                          timestamp(end.plus(Duration.between(since.toInstant(), now))), lease.id())
                      .update());
    }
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
    OffsetDateTime end = row.getObject("ends_at", OffsetDateTime.class);
    return new Lease(
        row.getString("id"),
        row.getString("tenant_id"),
        row.getString("name"),
        LeaseState.valueOf(row.getString("state")),
        row.getString("node_id"),
        row.getString("gpu_uuid"),
        new GpuModel(row.getString("gpu_name"), row.getString("driver_branch")),
        row.getObject("created_at", OffsetDateTime.class).toInstant(),
        row.getBoolean("wants_standby"),
        row.getString("user_name"),
        TermsColumns.read(row),
        end == null ? null : end.toInstant(),
        row.getBoolean("preempted"),
        row.getString("cancel_reason"));
  }
}
