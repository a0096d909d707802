package dev.yonder.gateway.node;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.NodeIdentity;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The tables of nodes and their GPUs. Thread-safe. */
public final class NodeStore {
  private record Marks(boolean draining, boolean retiring) {}

  private final Database database;

  public NodeStore(Database database) {
    this.database = database;
  }

  /**
   * Stores the node and its GPUs, in place of any with the same id. A drain lasts until it is
   * undone, and a retirement as long as the process.
   */
  public void save(Node node, List<Gpu> gpus, Instant now) {
    database.atomically(
        () -> {
          Marks marks =
              database
                  .sql(
                      "SELECT draining, retiring AND incarnation = ? FROM nodes WHERE id = ? FOR UPDATE")
                  .params(node.incarnation(), node.id())
                  .query((row, _) -> new Marks(row.getBoolean(1), row.getBoolean(2)))
                  .optional()
                  .orElse(new Marks(false, false));
          database.sql("DELETE FROM nodes WHERE id = ?").param(node.id()).update();
          database
              .sql(
                  """
                  INSERT INTO nodes (id, incarnation, state, pid, host, data_port, grpc_port, draining,
                    retiring, heard_at, labels)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                  """)
              .params(node.id(), node.incarnation(), node.state().name(), node.pid())
              .params(node.host(), node.dataPort(), node.grpcPort())
              .params(marks.draining(), marks.retiring(), timestamp(now), node.labels().toString())
              .update();
          for (int ordinal = 0; ordinal < gpus.size(); ordinal++) {
            insert(node.id(), ordinal, gpus.get(ordinal));
          }
        });
  }

  /** Notes a sign of life. False unless this very process is registered and ready. */
  public boolean touch(NodeIdentity node, Instant now) {
    return database
            .sql(
                "UPDATE nodes SET heard_at = ? WHERE id = ? AND incarnation = ? AND state = 'READY'")
            .params(timestamp(now), node.getId(), node.getIncarnation())
            .update()
        == 1;
  }

  /** Changes the state, unless the node has changed since it was read. */
  public boolean move(Node node, NodeState next) {
    if (!node.state().canBecome(next)) {
      throw new IllegalStateException(node + " cannot become " + next);
    }
    return database
            .sql("UPDATE nodes SET state = ? WHERE id = ? AND incarnation = ? AND state = ?")
            .params(next.name(), node.id(), node.incarnation(), node.state().name())
            .update()
        == 1;
  }

  /** False if there is no such node. */
  public boolean setDraining(String id, boolean draining) {
    return database.sql("UPDATE nodes SET draining = ? WHERE id = ?").params(draining, id).update()
        == 1;
  }

  /** False unless this very process is registered and ready. */
  public boolean setRetiring(NodeIdentity node) {
    return database
            .sql(
                "UPDATE nodes SET retiring = TRUE WHERE id = ? AND incarnation = ? AND state = 'READY'")
            .params(node.getId(), node.getIncarnation())
            .update()
        == 1;
  }

  /** The node, if this very process of it is registered and ready. */
  public Optional<Node> findReady(String id, String incarnation) {
    return find(id)
        .filter(node -> node.state() == NodeState.READY && node.incarnation().equals(incarnation));
  }

  public Optional<Node> find(String id) {
    return database
        .sql("SELECT * FROM nodes WHERE id = ?")
        .param(id)
        .query((row, _) -> node(row))
        .optional();
  }

  /** Ready nodes that have said nothing since the instant. */
  public List<Node> silentSince(Instant instant) {
    return database
        .sql("SELECT * FROM nodes WHERE state = 'READY' AND heard_at < ?")
        .param(timestamp(instant))
        .query((row, _) -> node(row))
        .list();
  }

  /** Every GPU of every node, in the order of node ids and then of the nodes' own lists. */
  public List<OfferedGpu> gpus() {
    return database
        .sql(
            """
            SELECT nodes.*, gpus.*, holds.lease_id IS NOT NULL AS leased
            FROM nodes
            JOIN gpus ON gpus.node_id = nodes.id
            LEFT JOIN holds ON holds.node_id = nodes.id AND holds.gpu_uuid = gpus.uuid
            ORDER BY nodes.id, gpus.ordinal
            """)
        .query(
            (row, _) ->
                new OfferedGpu(
                    node(row), gpu(row), row.getBoolean("leased"), row.getString("problem")))
        .list();
  }

  /** What is wrong with each of the node's GPUs, by UUID. Empty for one that is healthy. */
  public Map<String, String> problems(String nodeId) {
    return database
        .sql("SELECT uuid, problem FROM gpus WHERE node_id = ?")
        .param(nodeId)
        .query((row, _) -> Map.entry(row.getString(1), row.getString(2)))
        .list()
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  public void setProblem(String nodeId, String uuid, String problem) {
    database
        .sql("UPDATE gpus SET problem = ? WHERE node_id = ? AND uuid = ?")
        .params(problem, nodeId, uuid)
        .update();
  }

  public long count(NodeState state) {
    return database
        .sql("SELECT COUNT(*) FROM nodes WHERE state = ?")
        .param(state.name())
        .query(Long.class)
        .single();
  }

  /** Forgets lost and stopped nodes that were last heard before the instant, unless drained. */
  public void prune(Instant before) {
    database
        .sql("DELETE FROM nodes WHERE state <> 'READY' AND NOT draining AND heard_at < ?")
        .param(timestamp(before))
        .update();
  }

  private void insert(String nodeId, int ordinal, Gpu gpu) {
    database
        .sql(
            """
            INSERT INTO gpus (node_id, uuid, ordinal, name, memory_bytes, major, minor,
              multiprocessors, simulated, cuda_version, driver_version, pcie_generation, pcie_width)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """)
        .params(nodeId, gpu.getUuid(), ordinal, gpu.getName(), gpu.getMemoryBytes())
        .params(gpu.getMajor(), gpu.getMinor(), gpu.getMultiprocessors(), gpu.getSimulated())
        .params(gpu.getCudaVersion(), gpu.getDriverVersion())
        .params(gpu.getPcieGeneration(), gpu.getPcieWidth())
        .update();
  }

  private static Node node(ResultSet row) throws SQLException {
    return new Node(
        row.getString("id"),
        row.getString("incarnation"),
        NodeState.valueOf(row.getString("state")),
        row.getLong("pid"),
        row.getString("host"),
        row.getInt("data_port"),
        row.getInt("grpc_port"),
        row.getBoolean("draining") || row.getBoolean("retiring"),
        Labels.parse("labels", row.getString("labels")));
  }

  private static Gpu gpu(ResultSet row) throws SQLException {
    return Gpu.newBuilder()
        .setUuid(row.getString("uuid"))
        .setName(row.getString("name"))
        .setMemoryBytes(row.getLong("memory_bytes"))
        .setMajor(row.getInt("major"))
        .setMinor(row.getInt("minor"))
        .setMultiprocessors(row.getInt("multiprocessors"))
        .setSimulated(row.getBoolean("simulated"))
        .setCudaVersion(row.getInt("cuda_version"))
        .setDriverVersion(row.getString("driver_version"))
        .setPcieGeneration(row.getInt("pcie_generation"))
        .setPcieWidth(row.getInt("pcie_width"))
        .build();
  }
}
