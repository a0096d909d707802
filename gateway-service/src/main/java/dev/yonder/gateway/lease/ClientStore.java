package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.v1.NodeIdentity;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The table of clients. Thread-safe. */
public final class ClientStore {
  /** The states that can still end, as a list so that the index on states is used. */
  private static final String LIVE = canBecome(ClientState.ENDED);

  private final Database database;

  public ClientStore(Database database) {
    this.database = database;
  }

  public List<Client> liveOf(String leaseId) {
    return where("lease_id = ? AND live_part IS NOT NULL ORDER BY part", leaseId);
  }

  List<Client> liveOn(NodeIdentity node) {
    return where(
        LIVE + " AND node_id = ? AND node_incarnation = ?", node.getId(), node.getIncarnation());
  }

  Optional<Client> findLive(String ticketHash) {
    return where("ticket_hash = ? AND live_part IS NOT NULL", ticketHash).stream().findFirst();
  }

  /** Live clients whose node is no longer ready, or has been started again since. */
  List<Client> stranded() {
    return where(
        LIVE
            + """
             AND NOT EXISTS (
              SELECT 1 FROM nodes
              WHERE nodes.id = clients.node_id
                AND nodes.incarnation = clients.node_incarnation
                AND nodes.state = 'READY')
            """);
  }

  List<Client> reservedBefore(Instant instant) {
    return where("state = 'RESERVED' AND created_at < ?", timestamp(instant));
  }

  long countLive() {
    return database.sql("SELECT COUNT(*) FROM clients WHERE " + LIVE).query(Long.class).single();
  }

  void insert(Client client, String ticketHash, Instant now) {
    ClientProcess process = client.process();
    database
        .sql(
            """
            INSERT INTO clients (id, lease_id, part, live_part, state, epoch, ticket_hash, node_id,
              node_incarnation, pid, host, program, created_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(client.id(), client.leaseId(), client.part(), client.part(), client.state().name())
        .params(client.epoch(), ticketHash, client.nodeId(), client.nodeIncarnation())
        .params(process.pid(), process.host(), process.program(), timestamp(now))
        .update();
  }

  boolean admit(String id, long admission) {
    return move(id, ClientState.ADMITTED, "admission", admission);
  }

  boolean attach(String id, long workerPid) {
    return move(id, ClientState.ATTACHED, "worker_pid", workerPid);
  }

  boolean end(String id) {
    return move(id, ClientState.ENDED, "live_part", null);
  }

  /** False, with nothing changed, if the client's present state cannot become the next. */
  private boolean move(String id, ClientState next, String column, @Nullable Long value) {
    return database
            .sql(
                "UPDATE clients SET state = ?, "
                    + column
                    + " = ? WHERE id = ? AND "
                    + canBecome(next))
            .param(next.name())
            .param(value)
            .param(id)
            .update()
        == 1;
  }

  private List<Client> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM clients WHERE " + condition)
        .params(values)
        .query((row, _) -> client(row))
        .list();
  }

  private static String canBecome(ClientState next) {
    return Arrays.stream(ClientState.values())
        .filter(state -> state.canBecome(next))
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
        new ClientProcess(row.getLong("pid"), row.getString("host"), row.getString("program")));
  }
}
