package dev.yonder.gateway.lease;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a journaled client that has lost its connections a new epoch and worker. Thread-safe. */
public final class Recovery {
  /** A node that takes longer to answer is passed over. */
  static final Duration NODE_TIMEOUT = Duration.ofSeconds(1);

  /** No further node is tried after this, so that the answer comes before the client gives up. */
  private static final Duration TIMEOUT = Duration.ofMillis(2500);

  private static final Logger log = LoggerFactory.getLogger(Recovery.class);

  /** The answer to a client that is still resumable. */
  public sealed interface Outcome {}

  /** A node expects the client. */
  public record Placed(Grant grant) implements Outcome {}

  /** The client is to ask again. */
  public record Waiting(String reason) implements Outcome {}

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Reservations reservations;
  private final Admissions admissions;
  private final NodeCaller caller;
  private final JournalAccess journal;
  private final Tally tally;
  private final InstantSource clock;

  public Recovery(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      Reservations reservations,
      Admissions admissions,
      NodeCaller caller,
      JournalAccess journal,
      Tally tally,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.reservations = reservations;
    this.admissions = admissions;
    this.caller = caller;
    this.journal = journal;
    this.tally = tally;
    this.clock = clock;
  }

  /** The epoch is the last that the client knows of, which is an old one if an answer was lost. */
  public Outcome recover(String tenant, String clientId, long epoch) throws RefusedException {
    Instant deadline = clock.instant().plus(TIMEOUT);
    Client client = resumable(tenant, clientId, epoch);
    database.atomically(
        () -> {
          leases.lock(client.leaseId());
          clients.detach(client, clock.instant(), clock.instant().plus(Leases.RESUME_LIMIT));
        });
    Map<String, String> failureByNode = new LinkedHashMap<>();
    evict(client).ifPresent(failure -> failureByNode.put(client.nodeId(), failure));
    do {
      switch (reservations.reserveAgain(client, failureByNode.keySet())) {
        case Reservations.Blocked blocked -> {
          return new Waiting(blocked.reason());
        }
        case Reservations.Reserved reserved -> {
          Grant grant = reserved.grant();
          try {
            admissions.admit(grant, NODE_TIMEOUT);
            return placed(grant);
          } catch (NodeUnreachableException e) {
            failureByNode.put(grant.client().nodeId(), String.valueOf(e.getMessage()));
          }
        }
      }
    } while (clock.instant().isBefore(deadline));
    return new Waiting(String.join("; ", failureByNode.values()));
  }

  private Client resumable(String tenant, String clientId, long epoch) throws RefusedException {
    String subject = "client " + PeerText.quote(clientId);
    Client client =
        clients
            .find(clientId)
            .filter(
                found ->
                    leases
                        .find(found.leaseId())
                        .filter(lease -> lease.tenant().equals(tenant))
                        .isPresent())
            .orElseThrow(
                () ->
                    new RefusedException(
                        RefusalCode.BAD_REQUEST, "the gateway does not know " + subject));
    if (client.state() == ClientState.ENDED) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST, subject + " did not come back in time, and has been ended");
    }
    if (!client.journaled()) {
      throw new RefusedException(
          RefusalCode.UNSUPPORTED, subject + " cannot recover: " + client.unprotectedReason());
    }
    if (epoch < Client.FIRST_EPOCH || epoch > client.epoch()) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST, subject + " has never had epoch " + epoch);
    }
    if (!journal.exists()) {
      throw new RefusedException(
          RefusalCode.UNAVAILABLE,
          "the gateway has been started again without its journal setting");
    }
    return client;
  }

  /** Kills the client's old worker. Returns why its node is to be passed over, if it is. */
  private Optional<String> evict(Client client) {
    Optional<Node> node =
        nodes
            .find(client.nodeId())
            .filter(
                found ->
                    found.state() == NodeState.READY
                        && found.incarnation().equals(client.nodeIncarnation()));
    try {
      if (client.state().isPlaced() && node.isPresent()) {
        caller.evict(node.get(), client.atEpoch(), NODE_TIMEOUT);
      }
      return Optional.empty();
    } catch (NodeUnreachableException e) {
      log.warn("{}", e.getMessage());
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  private Placed placed(Grant grant) {
    Client client = grant.client();
    if (client.askedToLeave()) {
      clients.noteAskedToLeave(client, false);
    } else {
      tally.add(client.leaseId(), new LeaseCounts(0, 1, 0));
    }
    log.info(
        "client {} of {} recovers on node {}, in epoch {}",
        client.id(),
        grant.lease().subject(),
        client.nodeId(),
        client.epoch());
    return new Placed(grant);
  }
}
