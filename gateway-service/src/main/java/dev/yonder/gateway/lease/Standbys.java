package dev.yonder.gateway.lease;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.StandbyReport;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts standbys on leases' spare GPUs, follows them, and stops those that are of no more use.
 * Thread-safe: it keeps nothing in memory. The end of a standby is never the end of its client.
 */
public final class Standbys {
  /** The program stands still during each hand-over, so they must not follow each other closely. */
  static final BackOff BACK_OFF = new BackOff(Duration.ofMillis(500), Duration.ofMinutes(2));

  private static final Logger log = LoggerFactory.getLogger(Standbys.class);
  private static final Duration NODE_TIMEOUT = Duration.ofSeconds(3);

  /** Longer than both calls of a start. Only one that a gateway's death cut short gets this old. */
  private static final Duration START_TIMEOUT = Duration.ofSeconds(10);

  private static final int ID_BYTES = 6;
  private static final int TICKET_BYTES = 32;

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final StandbyStore standbys;
  private final NodeStore nodes;
  private final Reservations reservations;
  private final Admissions admissions;
  private final NodeCaller caller;
  private final Background background;
  private final InstantSource clock;

  public Standbys(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      StandbyStore standbys,
      NodeStore nodes,
      Reservations reservations,
      Admissions admissions,
      NodeCaller caller,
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
    this.background = background;
    this.clock = clock;
  }

  /** Gives the leases that want standbys what they lack, as far as that can be done now. */
  public void replenish() {
    leases.lackingSpare().forEach(lease -> reservations.reserveSpare(lease.id()));
    for (Client client : clients.dueForStandby(clock.instant())) {
      if (client.isSettled() && !leases.isLeaving(client.leaseId(), clock.instant())) {
        start(client, false);
      }
    }
  }

  /** Stops the standbys that cannot be promoted, and frees the spare GPUs that are not needed. */
  public void tidy() {
    for (Standby standby : standbys.all()) {
      Optional<Node> node = nodes.findReady(standby.nodeId(), standby.nodeIncarnation());
      if (node.isEmpty()) {
        ended(standby, "node " + standby.nodeId() + " has gone");
      } else if (!isOfUse(standby)) {
        background.run(() -> dismiss(node.get(), standby));
      }
    }
    for (Spare spare : leases.spares()) {
      if (!isNeeded(spare)) {
        database.atomically(() -> releaseIfEmpty(spare));
      }
    }
  }

  /** Takes in a node's report, and returns the standbys that the node must drop. */
  public List<String> reconcile(NodeReport report) {
    Map<String, StandbyReport> running = new LinkedHashMap<>();
    report.getStandbysList().forEach(seen -> running.put(seen.getId(), seen));
    for (Standby standby : standbys.on(report.getNode())) {
      StandbyReport seen = running.remove(standby.id());
      if (seen != null) {
        if (seen.getWorkerPid() != standby.workerPid()
            || seen.getFollowing() != standby.following()) {
          standbys.noteCondition(standby, seen.getWorkerPid(), seen.getFollowing());
        }
      } else if (standby.admission() == 0
          ? isOlderThan(standby, START_TIMEOUT)
          : standby.admission() <= report.getStandbyAdmissions()) {
        ended(standby, "its worker has gone");
      }
    }
    // A standby is stored before its node hears of it, so those that are left are truly over.
    return List.copyOf(running.keySet());
  }

  /** The standby of this epoch of the client. */
  Optional<Standby> of(Client client) {
    return standbys.ofClient(client.id()).filter(standby -> standby.follows(client));
  }

  /** Starts a standby on the lease's spare GPU. False if there is none, or the client has one. */
  boolean start(Client client, boolean moving) {
    return database
        .inTransaction(() -> reserve(client, moving))
        .map(
            start -> {
              background.run(() -> launch(client, start.standby(), start.place()));
              return true;
            })
        .orElse(false);
  }

  private record Start(Standby standby, OfferedGpu place) {}

  private Optional<Start> reserve(Client client, boolean moving) {
    Lease lease = leases.lock(client.leaseId()).orElseThrow();
    Optional<OfferedGpu> spare = reservations.usableSpare(lease);
    boolean unchanged =
        clients
            .find(client.id())
            .filter(now -> now.epoch() == client.epoch() && now.isSettled())
            .isPresent();
    if (spare.isEmpty() || !unchanged || standbys.ofClient(client.id()).isPresent()) {
      return Optional.empty();
    }
    Node node = spare.get().node();
    Standby standby =
        new Standby(
            "standby-" + Secrets.random(ID_BYTES),
            client.id(),
            lease.id(),
            client.epoch(),
            node.id(),
            node.incarnation(),
            spare.get().gpu().getUuid(),
            moving,
            0,
            0,
            false,
            clock.instant());
    standbys.insert(standby);
    return Optional.of(new Start(standby, spare.get()));
  }

  private void launch(Client client, Standby standby, OfferedGpu place) {
    Node source = nodes.findReady(client.nodeId(), client.nodeIncarnation()).orElse(null);
    if (source == null) {
      ended(standby, "node " + client.nodeId() + " has gone");
      return;
    }
    String ticket = Secrets.random(TICKET_BYTES);
    FollowRequest request =
        FollowRequest.newBuilder()
            .setTerms(admissions.terms(leases.find(client.leaseId()).orElseThrow(), client, place))
            .setStandby(standby.id())
            .setSourceHost(source.host())
            .setSourcePort(source.dataPort())
            .setSourceTicket(ticket)
            .setMove(standby.moving())
            .build();
    try {
      Optional<String> failure =
          caller.offerHandover(source, client.atEpoch(), Secrets.hash(ticket), NODE_TIMEOUT);
      if (failure.isPresent()) {
        ended(standby, failure.get());
        return;
      }
      standbys.noteAdmitted(standby, caller.follow(place.node(), request, NODE_TIMEOUT));
      log.info("client {} gets a standby on node {}", client.id(), standby.nodeId());
    } catch (NodeUnreachableException e) {
      ended(standby, String.valueOf(e.getMessage()));
    }
  }

  private void ended(Standby standby, String reason) {
    database.atomically(
        () -> {
          leases.lock(standby.leaseId());
          if (standbys.delete(standby.id())) {
            clients
                .find(standby.clientId())
                .filter(client -> standby.follows(client) && client.state() != ClientState.ENDED)
                .ifPresent(client -> backOff(client, standby, reason));
          }
        });
  }

  private void backOff(Client client, Standby lost, String reason) {
    boolean lasted = lost.following() && isOlderThan(lost, BACK_OFF.longest());
    int failures = lasted ? 1 : clients.standbyFailures(client) + 1;
    clients.noteStandbyFailures(client, failures, clock.instant().plus(BACK_OFF.after(failures)));
    log.info("client {} has lost its standby: {}", client.id(), reason);
  }

  private void dismiss(Node node, Standby standby) {
    try {
      caller.dismiss(node, standby.id(), NODE_TIMEOUT);
    } catch (NodeUnreachableException e) {
      log.debug("node {} will be told to drop a standby when it next reports", node.id(), e);
    }
    standbys.delete(standby.id());
  }

  /** Under the lease's lock, since a promotion changes the client, the lease and its spare. */
  private boolean isOfUse(Standby standby) {
    return database.inTransaction(
        () -> {
          Lease lease = leases.lock(standby.leaseId()).orElse(null);
          Client client = clients.find(standby.clientId()).orElse(null);
          if (lease == null || client == null || lease.state() != LeaseState.ACTIVE) {
            return false;
          }
          boolean atHome = standby.isOn(lease.nodeId(), lease.gpuUuid());
          if (!standby.follows(client)) {
            // Its node may be about to hear that it is promoted.
            return atHome && client.state() == ClientState.RESERVED;
          }
          return client.state() != ClientState.ENDED
              && (atHome
                  || leases
                      .spareOf(lease.id())
                      .filter(spare -> standby.isOn(spare.nodeId(), spare.gpuUuid()))
                      .filter(this::isNeeded)
                      .isPresent());
        });
  }

  private boolean isNeeded(Spare spare) {
    return leases
        .find(spare.leaseId())
        .filter(lease -> lease.state() == LeaseState.ACTIVE)
        .filter(lease -> lease.wantsStandby() || leases.isLeaving(lease.id(), clock.instant()))
        .flatMap(reservations::usableSpare)
        .isPresent();
  }

  private void releaseIfEmpty(Spare spare) {
    leases.lock(spare.leaseId());
    if (!isNeeded(spare)
        && standbys.ofLease(spare.leaseId()).stream()
            .noneMatch(standby -> standby.isOn(spare.nodeId(), spare.gpuUuid()))) {
      leases.releaseSpare(spare);
    }
  }

  private boolean isOlderThan(Standby standby, Duration age) {
    Instant then = clock.instant().minus(age);
    return standby.createdAt().isBefore(then);
  }
}
