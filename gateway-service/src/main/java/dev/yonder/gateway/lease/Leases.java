package dev.yonder.gateway.lease;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Duration;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows placed clients until they have gone, and ends each lease with its last client.
 * Thread-safe: it keeps nothing in memory, and the database orders its changes.
 */
public final class Leases {
  private static final Logger log = LoggerFactory.getLogger(Leases.class);

  /** Far longer than a placement takes. Only one that a gateway's death cut short gets this old. */
  private static final Duration RESERVATION_TIMEOUT = Duration.ofSeconds(10);

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final InstantSource clock;

  public Leases(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.clock = clock;
  }

  /** The node of the live client that has this ticket. */
  public Optional<Node> nodeFor(String ticket) {
    return clients.findLive(Secrets.hash(ticket)).flatMap(client -> nodes.find(client.nodeId()));
  }

  /** Takes in a node's report, and returns the ids of the clients that the node must drop. */
  public List<String> reconcile(NodeReport report) {
    Map<String, ClientReport> reported = new LinkedHashMap<>();
    report.getClientsList().forEach(client -> reported.put(client.getId(), client));
    for (Client client : clients.liveOn(report.getNode())) {
      ClientReport seen = reported.remove(client.id());
      if (seen == null) {
        boolean reportIsNewer =
            client.state() != ClientState.RESERVED && client.admission() <= report.getAdmissions();
        if (reportIsNewer) {
          end(client, "its clients have gone");
        }
      } else if (seen.getWorkerPid() != 0 && client.state() == ClientState.ADMITTED) {
        clients.attach(client.id(), seen.getWorkerPid());
      }
    }
    // A client is stored before its node hears of it, so those that are left have truly ended.
    return List.copyOf(reported.keySet());
  }

  /** Ends the clients that no node will ever report on. */
  public void endAbandoned() {
    for (Client client : clients.stranded()) {
      end(client, "node " + client.nodeId() + " has gone");
    }
    for (Client client : clients.reservedBefore(clock.instant().minus(RESERVATION_TIMEOUT))) {
      end(client, "its placement was cut short");
    }
  }

  /** Forgets the leases that ended longer ago than this. */
  public void prune(Duration age) {
    leases.prune(clock.instant().minus(age));
  }

  /** Ends the client, and for the given reason its lease too if it was the last. */
  void end(Client client, String reason) {
    database
        .inTransaction(() -> endLocked(client))
        .ifPresent(
            lease ->
                log.info(
                    "lease {} {} ended: {}", lease.id(), PeerText.quote(lease.name()), reason));
  }

  private Optional<Lease> endLocked(Client client) {
    Optional<Lease> lease = leases.lock(client.leaseId());
    if (lease.isEmpty()
        || !clients.end(client.id())
        || !clients.liveOf(client.leaseId()).isEmpty()) {
      return Optional.empty();
    }
    leases.end(lease.get(), clock.instant());
    return lease;
  }
}
