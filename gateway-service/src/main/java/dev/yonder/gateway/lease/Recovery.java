package dev.yonder.gateway.lease;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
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

  /** Longer than a client takes to try its worker again, and then to ask again. */
  private static final Duration ASKING_INTERVAL = Duration.ofSeconds(15);

  /** How long a gateway that has just begun to serve gives relayed clients to attach again. */
  static final Duration REATTACH_GRACE = Duration.ofSeconds(10);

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
  private final StandbyStore standbys;
  private final NodeStore nodes;
  private final Reservations reservations;
  private final Admissions admissions;
  private final NodeCaller caller;
  private final JournalAccess journal;
  private final Tally tally;
  private final Background background;
  private final InstantSource clock;
  private volatile Instant graceEnd = Instant.EPOCH;

  public Recovery(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      StandbyStore standbys,
      NodeStore nodes,
      Reservations reservations,
      Admissions admissions,
      NodeCaller caller,
      JournalAccess journal,
      Tally tally,
      Background background,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.standbys = standbys;
    this.nodes = nodes;
    this.reservations = reservations;
    this.admissions = admissions;
    this.caller = caller;
    this.journal = journal;
    this.tally = tally;
    this.background = background;
    this.clock = clock;
  }

  /** The gateway is about to answer its first request. */
  public void beginServing() {
    graceEnd = clock.instant().plus(REATTACH_GRACE);
  }

  /** The epoch is the last that the client knows of, which is an old one if an answer was lost. */
  public Outcome recover(String tenant, String clientId, long epoch) throws RefusedException {
    Instant deadline = clock.instant().plus(TIMEOUT);
    Client client = resumable(tenant, clientId, epoch);
    if (mayHaveLostOnlyItsRelay(client)) {
      clients.expectUntil(client, clock.instant().plus(ASKING_INTERVAL));
      return new Waiting("the gateway has just started, and its worker may still be there");
    }
    Map<String, String> failureByNode = new LinkedHashMap<>();
    List<Client> before = clients.liveOf(client.leaseId());
    // The journal fences the old worker, so a promotion need not wait for its node.
    boolean promoting = client.isProtected() && reservations.wouldPromote(client);
    if (!promoting) {
      Optional<String> spared = evictIfProtected(client, failureByNode);
      if (spared.isPresent()) {
        return new Waiting(
            "its worker on node %s is kept, since the journal could not restore it: %s"
                .formatted(client.nodeId(), spared.get()));
      }
    }
    database.atomically(
        () -> {
          leases.lock(client.leaseId());
          clients.detach(client, clock.instant(), clock.instant().plus(Leases.RESUME_LIMIT));
        });
    try {
      return place(client, failureByNode, deadline);
    } finally {
      if (promoting) {
        background.run(() -> evictReplaced(before));
      }
    }
  }

  /** Keeps a client that has no worker resumable for as long as it shows that it is there. */
  public Presence attend(String tenant, String clientId, long epoch) throws RefusedException {
    Presence presence = new Presence(resumable(tenant, clientId, epoch).id(), clients, clock);
    if (!presence.open()) {
      throw ended(clientId);
    }
    return presence;
  }

  private Outcome place(Client client, Map<String, String> failureByNode, Instant deadline)
      throws RefusedException {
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
      throw ended(clientId);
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

  /**
   * A relayed client asks to recover whenever an attempt to attach fails, as they all do while the
   * gateway starts. Such a request says nothing against its worker.
   */
  private boolean mayHaveLostOnlyItsRelay(Client client) {
    Instant now = clock.instant();
    if (!now.isBefore(graceEnd)
        || client.state() != ClientState.ATTACHED
        || client.askedToLeave()
        || !clients.wasRelayedAfter(client.id(), Instant.EPOCH)) {
      return false;
    }
    Optional<Node> node = readyNodeOf(client);
    try {
      if (node.isPresent()) {
        caller.ping(node.get(), NODE_TIMEOUT);
      }
      return node.isPresent();
    } catch (NodeUnreachableException e) {
      return !e.wasRefused();
    }
  }

  private static RefusedException ended(String clientId) {
    return new RefusedException(
        RefusalCode.BAD_REQUEST,
        "client " + PeerText.quote(clientId) + " did not come back in time, and has been ended");
  }

  /**
   * Kills the client's old worker, and notes its node if that is to be passed over. Returns why the
   * client is unprotected, if its worker may be alive and is all that it has.
   */
  private Optional<String> evictIfProtected(Client client, Map<String, String> failureByNode) {
    Optional<Node> node = readyNodeOf(client);
    if (node.isEmpty()) {
      return Optional.empty();
    }
    clients.expectUntil(client, clock.instant().plus(ASKING_INTERVAL));
    try {
      return caller.evict(node.get(), client.atEpoch(), true, NODE_TIMEOUT);
    } catch (NodeUnreachableException e) {
      log.warn("{}", e.getMessage());
      failureByNode.put(client.nodeId(), String.valueOf(e.getMessage()));
      boolean mayBeAlive = client.state() == ClientState.ATTACHED && !e.wasRefused();
      return mayBeAlive && !client.isProtected()
          ? Optional.of(client.unprotectedReason())
          : Optional.empty();
    }
  }

  /** Kills the workers that these clients had, and that the gateway has since given up. */
  private void evictReplaced(List<Client> before) {
    for (Client old : before) {
      boolean kept =
          clients
              .find(old.id())
              .filter(now -> now.epoch() == old.epoch() && now.state().isPlaced())
              .isPresent();
      Optional<Node> node = readyNodeOf(old);
      if (!kept && node.isPresent()) {
        try {
          var _ = caller.evict(node.get(), old.atEpoch(), false, NODE_TIMEOUT);
        } catch (NodeUnreachableException e) {
          log.debug("node {} will be told to drop them when it next reports", old.nodeId(), e);
          return;
        }
      }
    }
  }

  private Optional<Node> readyNodeOf(Client client) {
    return client.state().isPlaced()
        ? nodes.findReady(client.nodeId(), client.nodeIncarnation())
        : Optional.empty();
  }

  private Placed placed(Grant grant) {
    Client client = grant.client();
    standbys.delete(grant.standby());
    if (client.askedToLeave()) {
      clients.noteAskedToLeave(client, false);
    } else {
      tally.add(client.leaseId(), new LeaseCounts(0, 1, 0));
    }
    log.info(
        "client {} of {} recovers on node {}, in epoch {}{}",
        client.id(),
        grant.lease().subject(),
        client.nodeId(),
        client.epoch(),
        grant.standby().isEmpty() ? "" : ", on its standby");
    return new Placed(grant);
  }
}
