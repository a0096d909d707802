package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.NodeIdentity;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The table of clients. Thread-safe. */
public final class ClientStore {
  /** The states that can still end, as a list so that the index on states is used. */
  private static final String LIVE = canBecome(ClientState.ENDED);

  private static final String PLACED = states(ClientState::isPlaced);

  private final Database database;

  public ClientStore(Database database) {
    this.database = database;
  }

  public List<Client> liveOf(String leaseId) {
    return where("lease_id = ? AND live_part IS NOT NULL ORDER BY part", leaseId);
  }

  Optional<Client> find(String id) {
    return where("id = ?", id).stream().findFirst();
  }

  List<Client> liveOn(NodeIdentity node) {
    return where(
        LIVE + " AND node_id = ? AND node_incarnation = ?", node.getId(), node.getIncarnation());
  }

  Optional<Client> findLive(String ticketHash) {
    return where("ticket_hash = ? AND live_part IS NOT NULL", ticketHash).stream().findFirst();
  }

  /** Placed clients whose node is no longer ready, or has been started again since. */
  List<Client> stranded() {
    return where(
        PLACED
            + """
             AND NOT EXISTS (
              SELECT 1 FROM nodes
              WHERE nodes.id = clients.node_id
                AND nodes.incarnation = clients.node_incarnation
                AND nodes.state = 'READY')
            """);
  }

  List<Client> reservedBefore(Instant instant) {
    return where("state = 'RESERVED' AND placed_at < ?", timestamp(instant));
  }

  /** Those whose time is up. It may leave out those whose presence connection was never closed. */
  List<Client> expired(Instant now, boolean evenIfPresent) {
    return where(
        "state = 'DETACHED' AND resumable_until <= ? AND (presence IS NULL OR ?)",
        timestamp(now),
        evenIfPresent);
  }

  /** Whether it has said, recently enough, that it is still there. */
  boolean isExpected(String id, Instant now) {
    return !where("id = ? AND resumable_until > ?", id, timestamp(now)).isEmpty();
  }

  /** Attached clients of leases that want standbys, which have none and may be given one now. */
  List<Client> dueForStandby(Instant now) {
    return where(
        """
        state = 'ATTACHED' AND (standby_after IS NULL OR standby_after <= ?)
          AND EXISTS (SELECT 1 FROM leases WHERE leases.id = clients.lease_id AND wants_standby)
          AND NOT EXISTS (SELECT 1 FROM standbys WHERE client_id = clients.id)
        """,
        timestamp(now));
  }

  /** Ended clients whose journals have yet to be deleted. */
  List<Client> withDeadJournals() {
    return where("journaled = TRUE AND state = 'ENDED'");
  }

  boolean wasRelayedBefore(String id, Instant instant) {
    return !where("id = ? AND relayed_at < ?", id, timestamp(instant)).isEmpty();
  }

  boolean wasRelayedAfter(String id, Instant instant) {
    return !where("id = ? AND relayed_at > ?", id, timestamp(instant)).isEmpty();
  }

  boolean cameWith(String id, String tokenId) {
    return !where("id = ? AND token_id = ?", id, tokenId).isEmpty();
  }

  long countLive() {
    return database.sql("SELECT COUNT(*) FROM clients WHERE " + LIVE).query(Long.class).single();
  }

  void insert(Client client, String tokenId, String ticketHash, Instant now) {
    ClientProcess process = client.process();
    database
        .sql(
            """
            INSERT INTO clients (id, lease_id, part, live_part, state, epoch, ticket_hash, node_id,
              node_incarnation, pid, host, program, placed_at, journaled, strict_replay,
              unprotected_reason, suspendable, token_id)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(client.id(), client.leaseId(), client.part(), client.part(), client.state().name())
        .params(client.epoch(), ticketHash, client.nodeId(), client.nodeIncarnation())
        .params(process.pid(), process.host(), process.program(), timestamp(now))
        .params(client.journaled(), client.strictReplay(), client.unprotectedReason())
        .params(client.suspendable(), tokenId)
        .update();
  }

  boolean admit(Client client, long admission) {
    return move(client, ClientState.ADMITTED, "admission = ?", admission);
  }

  boolean attach(Client client, long workerPid) {
    return move(client, ClientState.ATTACHED, "worker_pid = ?", workerPid);
  }

  /** Its lease must be locked. A later limit that it has already is kept. */
  boolean detach(Client client, Instant now, Instant resumableUntil) {
    boolean detached =
        move(client, ClientState.DETACHED, "detached_at = ?, suspended = FALSE", timestamp(now));
    if (detached) {
      expectUntil(client, resumableUntil);
    }
    return detached;
  }

  /** Keeps it from being taken for exited until then, or until its next epoch. */
  void expectUntil(Client client, Instant until) {
    database
        .sql(
            "UPDATE clients SET resumable_until = ? WHERE id = ? AND epoch = ? AND (resumable_until IS NULL OR resumable_until < ?)")
        .params(timestamp(until), client.id(), client.epoch(), timestamp(until))
        .update();
  }

  /** Lets a client that has not ended yet expire now, whatever it had been promised. */
  void giveUp(String id, Instant now) {
    database
        .sql(
            "UPDATE clients SET state = 'DETACHED', detached_at = ?, presence = NULL, resumable_until = ? WHERE id = ? AND "
                + LIVE)
        .params(timestamp(now), timestamp(now), id)
        .update();
  }

  /** In place of any earlier one. False if the client has ended. */
  boolean openPresence(String id, String presence, Instant until) {
    return database
            .sql("UPDATE clients SET presence = ?, resumable_until = ? WHERE id = ? AND " + LIVE)
            .params(presence, timestamp(until), id)
            .update()
        == 1;
  }

  /** False if that is no longer the presence of a live client. */
  boolean renewPresence(String id, String presence, Instant until) {
    return database
            .sql("UPDATE clients SET resumable_until = ? WHERE id = ? AND presence = ? AND " + LIVE)
            .params(timestamp(until), id, presence)
            .update()
        == 1;
  }

  void closePresence(String id, String presence, Instant until) {
    database
        .sql(
            "UPDATE clients SET presence = NULL, resumable_until = ? WHERE id = ? AND presence = ?")
        .params(timestamp(until), id, presence)
        .update();
  }

  /** Begins a detached client's next epoch. */
  boolean reserveAgain(Client client, Node node, String ticketHash, Instant now) {
    return move(
        client,
        ClientState.RESERVED,
        """
        epoch = epoch + 1, node_id = ?, node_incarnation = ?, ticket_hash = ?, placed_at = ?,
        admission = NULL, worker_pid = NULL, relayed_at = NULL, restoring = TRUE, idle = FALSE,
        suspended = FALSE, presence = NULL, resumable_until = NULL, standby_failures = 0,
        standby_after = NULL
        """,
        node.id(),
        node.incarnation(),
        ticketHash,
        timestamp(now));
  }

  boolean end(Client client) {
    return move(client, ClientState.ENDED, "live_part = NULL");
  }

  void noteRelayed(Client client, Instant now) {
    set(client, "relayed_at = ?", timestamp(now));
  }

  void noteAskedToLeave(Client client, boolean asked) {
    set(client, "asked_to_leave = ?", asked);
  }

  void noteCondition(Client client, String unprotectedReason, boolean restoring, boolean idle) {
    set(
        client,
        "unprotected_reason = ?, restoring = ?, idle = ?",
        unprotectedReason,
        restoring,
        idle);
  }

  /** Its worker has put it in the journal, so its next recovery is no failover. */
  void noteSuspended(Client client) {
    set(client, "suspended = TRUE, asked_to_leave = TRUE, unprotected_reason = ''");
  }

  int standbyFailures(Client client) {
    return database
        .sql("SELECT standby_failures FROM clients WHERE id = ?")
        .param(client.id())
        .query(Integer.class)
        .single();
  }

  void noteStandbyFailures(Client client, int failures, Instant nextAttempt) {
    set(client, "standby_failures = ?, standby_after = ?", failures, timestamp(nextAttempt));
  }

  void noteJournalDeleted(Client client) {
    set(client, "journaled = FALSE");
  }

  /** What the report adds to the counts, which is nothing if it has been seen before. */
  LeaseCounts takeNewCounts(ClientReport report) {
    LeaseCounts none = new LeaseCounts(0, 0, 0);
    LeaseCounts counted =
        database
            .sql(
                "SELECT counted_epoch, counted_checkpoints, counted_differences FROM clients WHERE id = ? AND counted_epoch <= ?")
            .params(report.getId(), report.getEpoch())
            .query(
                (row, _) ->
                    row.getLong(1) < report.getEpoch()
                        ? none
                        : new LeaseCounts(row.getLong(2), 0, row.getLong(3)))
            .optional()
            .orElse(null);
    if (counted == null) {
      return none;
    }
    long checkpoints = report.getCheckpoints() - counted.checkpoints();
    long differences = report.getReplayDifferences() - counted.replayDifferences();
    if (checkpoints < 0 || differences < 0 || checkpoints + differences == 0) {
      return none;
    }
    database
        .sql(
            "UPDATE clients SET counted_epoch = ?, counted_checkpoints = ?, counted_differences = ? WHERE id = ?")
        .params(
            report.getEpoch(),
            report.getCheckpoints(),
            report.getReplayDifferences(),
            report.getId())
        .update();
    return new LeaseCounts(checkpoints, 0, differences);
  }

  /** False, with nothing changed, if the client has a newer epoch or cannot become the next. */
  private boolean move(Client client, ClientState next, String assignments, Object... values) {
    return database
            .sql(
                "UPDATE clients SET state = ?, "
                    + assignments
                    + " WHERE id = ? AND epoch = ? AND "
                    + canBecome(next))
            .param(next.name())
            .params(values)
            .params(client.id(), client.epoch())
            .update()
        == 1;
  }

  private void set(Client client, String assignments, Object... values) {
    database
        .sql("UPDATE clients SET " + assignments + " WHERE id = ? AND epoch = ?")
        .params(values)
        .params(client.id(), client.epoch())
        .update();
  }

  private List<Client> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM clients WHERE " + condition)
        .params(values)
        .query((row, _) -> client(row))
        .list();
  }

  private static String canBecome(ClientState next) {
    return states(state -> state.canBecome(next));
  }

  private static String states(Predicate<ClientState> wanted) {
    return Arrays.stream(ClientState.values())
        .filter(wanted)
        .map(ClientState::name)
        .collect(Collectors.joining("', '", "state IN ('", "')"));
  }

  private static Client client(ResultSet row) throws SQLException {
    return new Client(
        row.getString("id"),
        row.getString("lease_id"),
        row.getInt("part"),
        ClientState.valueOf(row.getString("state")),
        row.getLong("epoch"),
        row.getString("node_id"),
        row.getString("node_incarnation"),
        row.getLong("admission"),
        row.getLong("worker_pid"),
        new ClientProcess(row.getLong("pid"), row.getString("host"), row.getString("program")),
        row.getBoolean("journaled"),
        row.getBoolean("strict_replay"),
        row.getString("unprotected_reason"),
        row.getBoolean("restoring"),
        row.getBoolean("asked_to_leave"),
        row.getBoolean("suspendable"),
        row.getBoolean("idle"),
        row.getBoolean("suspended"));
  }
}
