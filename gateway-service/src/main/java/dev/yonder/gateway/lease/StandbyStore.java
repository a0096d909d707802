package dev.yonder.gateway.lease;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.v1.NodeIdentity;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;

/** The table of standbys, of which a client has at most one. Thread-safe. */
public final class StandbyStore {
  private final Database database;

  public StandbyStore(Database database) {
    this.database = database;
  }

  public List<Standby> ofLease(String leaseId) {
    return where("lease_id = ? ORDER BY created_at, id", leaseId);
  }

  /** Of whichever epoch. */
  Optional<Standby> ofClient(String clientId) {
    return where("client_id = ?", clientId).stream().findFirst();
  }

  List<Standby> on(NodeIdentity node) {
    return where("node_id = ? AND node_incarnation = ?", node.getId(), node.getIncarnation());
  }

  List<Standby> all() {
    return where("TRUE");
  }

  void insert(Standby standby) {
    database
        .sql(
            """
            INSERT INTO standbys (id, client_id, lease_id, epoch, node_id, node_incarnation, gpu_uuid,
              moving, created_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(standby.id(), standby.clientId(), standby.leaseId(), standby.epoch())
        .params(standby.nodeId(), standby.nodeIncarnation(), standby.gpuUuid())
        .params(standby.moving(), timestamp(standby.createdAt()))
        .update();
  }

  void noteAdmitted(Standby standby, long admission) {
    database
        .sql("UPDATE standbys SET admission = ? WHERE id = ?")
        .params(admission, standby.id())
        .update();
  }

  void noteCondition(Standby standby, long workerPid, boolean following) {
    database
        .sql("UPDATE standbys SET worker_pid = ?, is_following = ? WHERE id = ?")
        .params(workerPid, following, standby.id())
        .update();
  }

  /** False if it had been deleted already. */
  boolean delete(String id) {
    return database.sql("DELETE FROM standbys WHERE id = ?").param(id).update() == 1;
  }

  private List<Standby> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM standbys WHERE " + condition)
        .params(values)
        .query((row, _) -> standby(row))
        .list();
  }

  private static Standby standby(ResultSet row) throws SQLException {
    return new Standby(
        row.getString("id"),
        row.getString("client_id"),
        row.getString("lease_id"),
        row.getLong("epoch"),
        row.getString("node_id"),
        row.getString("node_incarnation"),
        row.getString("gpu_uuid"),
        row.getBoolean("moving"),
        row.getLong("admission"),
        row.getLong("worker_pid"),
        row.getBoolean("is_following"),
        row.getObject("created_at", OffsetDateTime.class).toInstant());
  }
}
