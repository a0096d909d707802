package dev.yonder.gateway.lease;

import static dev.yonder.gateway.lease.Orders.POLL_INTERVAL;
import static dev.yonder.gateway.lease.Orders.TIMEOUT;
import static dev.yonder.gateway.lease.Orders.failure;
import static dev.yonder.gateway.lease.Orders.forAll;

import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.NodeIdentity;
import io.grpc.StatusException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What an operator asks of running leases. Each call returns when it is done, or throws an error of
 * cluster.proto. Thread-safe.
 *
 * <p>A move marks the lease as leaving, and has its workers exit once standbys or the journal have
 * their state. The rest is an ordinary recovery, which the clients begin. The mark is in the
 * database, so the next gateway finishes what this one does not.
 */
public final class Moves {
  private static final Logger log = LoggerFactory.getLogger(Moves.class);

  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Reservations reservations;
  private final Standbys standbys;
  private final Orders orders;
  private final NodeCaller caller;
  private final Background background;
  private final InstantSource clock;
  private final Sleeper sleeper;

  /** The leases that a thread of this gateway is moving. */
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  public Moves(
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      Reservations reservations,
      Standbys standbys,
      Orders orders,
      NodeCaller caller,
      Background background,
      InstantSource clock,
      Sleeper sleeper) {
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.reservations = reservations;
    this.standbys = standbys;
    this.orders = orders;
    this.caller = caller;
    this.background = background;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  public Lease checkpoint(String tenant, String idOrName)
      throws StatusException, InterruptedException {
    Lease lease = orders.find(tenant, idOrName);
    String refusal = lease.subject() + " has no new checkpoint: ";
    List<Client> awake = orders.awaitWorkers(lease, refusal);
    if (awake.isEmpty()) {
      throw failure(refusal + "it is suspended, and all of it is in the journal");
    }

    forAll(
        awake,
        refusal,
        client -> caller.checkpoint(orders.nodeOf(client), client.atEpoch(), TIMEOUT));
    return lease;
  }

  public Lease migrate(String tenant, String idOrName)
      throws StatusException, InterruptedException {
    Lease lease = orders.find(tenant, idOrName);
    orders.journaledClients(lease, cannotMove(lease));
    if (lease.state() == LeaseState.SUSPENDED) {
      throw failure(cannotMove(lease) + "it is suspended, and holds no GPU");
    }
    if (!reservations.hasSomewhereElse(lease)) {
      throw failure(cannotMove(lease) + "no other " + lease.model() + " is free");
    }
    Lease moved = move(lease);
    if (moved.state() != LeaseState.ACTIVE) {
      throw failure(
          lease.subject()
              + " left node "
              + lease.nodeId()
              + ", but is now "
              + moved.state().text());
    }
    return moved;
  }

  /** The node stays draining even if a lease cannot be moved. */
  public DrainNodeResponse drain(String nodeId) throws StatusException, InterruptedException {
    setDraining(nodeId, true);
    Instant deadline = clock.instant().plus(TIMEOUT);
    for (standbys.tidy();
        hasSpares(nodeId) && clock.instant().isBefore(deadline);
        standbys.tidy()) {
      sleeper.sleep(POLL_INTERVAL);
    }
    List<Lease> held = leases.activeOn(nodeId);
    Queue<LeaseState> states = new ConcurrentLinkedQueue<>();
    forAll(
        held,
        "node " + nodeId + " takes no new leases, but ",
        lease -> {
          states.add(move(lease).state());
          return Optional.empty();
        });
    return DrainNodeResponse.newBuilder()
        .setMoved(Collections.frequency(states, LeaseState.ACTIVE))
        .setSuspended(Collections.frequency(states, LeaseState.SUSPENDED))
        .build();
  }

  public void undoDrain(String nodeId) throws StatusException {
    setDraining(nodeId, false);
  }

  /**
   * Marks the leases of a node that is about to stop, and returns the clients that {@link #resume}
   * will move through standbys. The node tells the others to leave itself.
   */
  public List<ClientEpoch> retire(NodeIdentity node) {
    List<ClientEpoch> moving = new ArrayList<>();
    if (nodes.setRetiring(node)) {
      for (Lease lease : leases.activeOn(node.getId())) {
        leases.leaveUntil(lease, clock.instant().plus(TIMEOUT));
        List<Client> live = clients.liveOf(lease.id());
        live.forEach(client -> clients.noteAskedToLeave(client, true));
        if (live.stream().allMatch(Client::journaled)) {
          reservations.reserveSpare(lease.id());
          if (reservations.usableSpare(lease).isPresent()) {
            live.stream().filter(Client::isSettled).map(Client::atEpoch).forEach(moving::add);
          }
        }
      }
    }
    return moving;
  }

  /** Carries on the moves that nobody here waits for: a stopping node's, or the last gateway's. */
  public void resume() {
    for (Lease lease : leases.leaving(clock.instant())) {
      if (clients.liveOf(lease.id()).stream().allMatch(Client::journaled)
          && underWay.add(lease.id())) {
        background.run(() -> finishUnwatched(lease));
      }
    }
  }

  private void finishUnwatched(Lease lease) {
    try {
      finish(lease, clock.instant().plus(TIMEOUT));
    } catch (StatusException e) {
      log.warn("{}", e.getStatus().getDescription());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      underWay.remove(lease.id());
    }
  }

  private Lease move(Lease from) throws StatusException, InterruptedException {
    Instant deadline = clock.instant().plus(TIMEOUT);
    orders.journaledClients(from, cannotMove(from));
    if (!underWay.add(from.id())) {
      return await(from, deadline, _ -> {});
    }
    try {
      leases.leaveUntil(from, deadline);
      return finish(from, deadline);
    } finally {
      underWay.remove(from.id());
    }
  }

  private Lease finish(Lease from, Instant deadline) throws StatusException, InterruptedException {
    Set<ClientEpoch> triedDirectly = new HashSet<>();
    Set<ClientEpoch> asked = new HashSet<>();
    reservations.reserveSpare(from.id());
    try {
      return await(
          from,
          deadline,
          live ->
              forAll(
                  live.stream()
                      .filter(client -> client.state() == ClientState.ATTACHED)
                      .filter(client -> !asked.contains(client.atEpoch()))
                      .filter(client -> !isHandingOver(client, triedDirectly))
                      .filter(client -> asked.add(client.atEpoch()))
                      .toList(),
                  cannotMove(from),
                  this::leave));
    } catch (StatusException e) {
      leases.leaveUntil(from, Instant.EPOCH);
      clients.liveOf(from.id()).stream()
          .filter(
              client -> client.state() == ClientState.ATTACHED && !asked.contains(client.atEpoch()))
          .forEach(client -> clients.noteAskedToLeave(client, false));
      standbys.tidy();
      throw e;
    }
  }

  @FunctionalInterface
  private interface Push {
    void give(List<Client> live) throws StatusException, InterruptedException;
  }

  /** The lease, once it runs on another GPU, is suspended or has ended. */
  private Lease await(Lease from, Instant deadline, Push push)
      throws StatusException, InterruptedException {
    while (clock.instant().isBefore(deadline)) {
      // In this order, so that a client that has moved is never seen with the lease's old place.
      List<Client> live = orders.journaledClients(from, cannotMove(from));
      boolean leaving = leases.isLeaving(from.id(), clock.instant());
      Lease lease = leases.find(from.id()).orElseThrow();
      if (lease.state() != LeaseState.ACTIVE) {
        return lease;
      }
      if (lease.nodeId().equals(from.nodeId()) && lease.gpuUuid().equals(from.gpuUuid())) {
        if (!leaving) {
          throw failure(cannotMove(from) + "the other GPU was not to be had, so it has stayed");
        }
        push.give(live);
      } else if (live.stream()
          .filter(client -> !client.suspended())
          .allMatch(client -> client.nodeId().equals(lease.nodeId()) && !client.isRecovering())) {
        return lease;
      }
      sleeper.sleep(POLL_INTERVAL);
    }
    throw failure(
        from.subject() + " has not finished moving in " + TIMEOUT.toMinutes() + " minutes");
  }

  /** Whether a standby is fetching the client's state. It starts one, but only once. */
  private boolean isHandingOver(Client client, Set<ClientEpoch> tried) {
    boolean first = tried.add(client.atEpoch());
    if (first) {
      clients.noteAskedToLeave(client, true);
    }
    return standbys
        .of(client)
        .map(standby -> standby.moving() || !standby.following())
        .orElseGet(() -> first && standbys.start(client, true));
  }

  private Optional<String> leave(Client client)
      throws NodeUnreachableException, StatusException, InterruptedException {
    boolean followed = client.isProtected() && standbys.of(client).isPresent();
    return orders.sendAway(client, node -> caller.leave(node, client.atEpoch(), followed, TIMEOUT));
  }

  private boolean hasSpares(String nodeId) {
    return nodes.find(nodeId).filter(node -> !node.takesLeases()).isPresent()
        && leases.spares().stream().anyMatch(spare -> spare.nodeId().equals(nodeId));
  }

  private void setDraining(String nodeId, boolean draining) throws StatusException {
    if (!nodes.setDraining(nodeId, draining)) {
      throw Orders.notFound("there is no node " + PeerText.quote(nodeId));
    }
  }

  private static String cannotMove(Lease lease) {
    return lease.subject() + " cannot be moved: ";
  }
}
