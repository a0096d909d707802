package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.NodeIdentity;
import io.grpc.Status;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * What an operator asks of running leases. Each call returns when it is done, or throws an error of
 * cluster.proto. Thread-safe.
 *
 * <p>A move marks the lease as leaving and has its workers exit. The rest is an ordinary recovery,
 * which the clients begin, so it goes on even if this gateway does not.
 */
public final class Moves {
  static final Duration TIMEOUT = Duration.ofMinutes(10);

  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  @FunctionalInterface
  private interface Step<T> {
    Optional<String> failureOf(T subject)
        throws NodeUnreachableException, StatusException, InterruptedException;
  }

  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Reservations reservations;
  private final NodeCaller caller;
  private final InstantSource clock;
  private final Sleeper sleeper;

  public Moves(
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      Reservations reservations,
      NodeCaller caller,
      InstantSource clock,
      Sleeper sleeper) {
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.reservations = reservations;
    this.caller = caller;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  public Lease checkpoint(String tenant, String idOrName)
      throws StatusException, InterruptedException {
    Lease lease = find(tenant, idOrName);
    String refusal = lease.subject() + " has no new checkpoint: ";
    List<Client> live = journaledClients(lease, refusal);
    if (live.stream().anyMatch(client -> client.state() != ClientState.ATTACHED)) {
      throw failure(refusal + "not all of its programs have a worker now");
    }
    forAll(live, refusal, client -> caller.checkpoint(nodeOf(client), client.atEpoch(), TIMEOUT));
    return lease;
  }

  public Lease migrate(String tenant, String idOrName)
      throws StatusException, InterruptedException {
    Lease lease = find(tenant, idOrName);
    journaledClients(lease, cannotMove(lease));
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
   * Marks the leases of a node that is about to stop, and that tells its workers to leave itself.
   */
  public void retire(NodeIdentity node) {
    if (nodes.setDraining(node, true)) {
      for (Lease lease : leases.activeOn(node.getId())) {
        leases.leaveUntil(lease, clock.instant().plus(TIMEOUT));
        clients.liveOf(lease.id()).forEach(client -> clients.noteAskedToLeave(client, true));
      }
    }
  }

  /** The lease, once it runs on another GPU, is suspended or has ended. */
  private Lease move(Lease from) throws StatusException, InterruptedException {
    Instant deadline = clock.instant().plus(TIMEOUT);
    Set<ClientEpoch> asked = new HashSet<>();
    journaledClients(from, cannotMove(from));
    leases.leaveUntil(from, deadline);
    try {
      while (clock.instant().isBefore(deadline)) {
        // In this order, so that a client that has moved is never seen with the lease's old place.
        List<Client> live = journaledClients(from, cannotMove(from));
        boolean leaving = leases.isLeaving(from.id(), clock.instant());
        Lease lease = leases.find(from.id()).orElseThrow();
        if (lease.state() != LeaseState.ACTIVE) {
          return lease;
        }
        if (lease.nodeId().equals(from.nodeId()) && lease.gpuUuid().equals(from.gpuUuid())) {
          if (!leaving) {
            throw failure(cannotMove(from) + "the other GPU went to another use, so it has stayed");
          }
          forAll(
              live.stream()
                  .filter(client -> client.state() == ClientState.ATTACHED)
                  .filter(client -> asked.add(client.atEpoch()))
                  .toList(),
              cannotMove(from),
              this::leave);
        } else if (live.stream()
            .allMatch(client -> client.nodeId().equals(lease.nodeId()) && !client.isRecovering())) {
          return lease;
        }
        sleeper.sleep(POLL_INTERVAL);
      }
      throw failure(
          from.subject() + " has not finished moving in " + TIMEOUT.toMinutes() + " minutes");
    } finally {
      leases.leaveUntil(from, Instant.EPOCH);
    }
  }

  private Optional<String> leave(Client client) throws NodeUnreachableException, StatusException {
    clients.noteAskedToLeave(client, true);
    boolean left = false;
    try {
      Optional<String> failure = caller.leave(nodeOf(client), client.atEpoch(), TIMEOUT);
      left = failure.isEmpty();
      return failure;
    } finally {
      if (!left) {
        clients.noteAskedToLeave(client, false);
      }
    }
  }

  private void setDraining(String nodeId, boolean draining) throws StatusException {
    Node node =
        nodes
            .find(nodeId)
            .orElseThrow(() -> notFound("there is no node " + PeerText.quote(nodeId)));
    if (!nodes.setDraining(node.identity(), draining)) {
      throw failure("node " + nodeId + " is " + node.state().text());
    }
  }

  private Lease find(String tenant, String idOrName) throws StatusException {
    return leases
        .find(idOrName)
        .filter(lease -> lease.tenant().equals(tenant) && lease.state() != LeaseState.ENDED)
        .or(() -> leases.findLive(tenant, idOrName))
        .orElseThrow(() -> notFound("there is no live lease " + PeerText.quote(idOrName)));
  }

  private List<Client> journaledClients(Lease lease, String refusal) throws StatusException {
    List<Client> live = clients.liveOf(lease.id());
    for (Client client : live) {
      if (!client.journaled()) {
        throw failure(refusal + client.unprotectedReason());
      }
    }
    return live;
  }

  private Node nodeOf(Client client) throws StatusException {
    return nodes
        .find(client.nodeId())
        .orElseThrow(() -> failure("node " + client.nodeId() + " has gone"));
  }

  /** Takes the steps side by side, lets all finish, and then throws for those that failed. */
  private static <T> void forAll(List<T> subjects, String refusal, Step<T> step)
      throws StatusException, InterruptedException {
    List<Callable<Optional<String>>> tasks = new ArrayList<>();
    subjects.forEach(subject -> tasks.add(() -> step.failureOf(subject)));
    List<String> failures = new ArrayList<>();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<Optional<String>> result : threads.invokeAll(tasks)) {
        if (result.state() == Future.State.SUCCESS) {
          result.resultNow().ifPresent(failures::add);
        } else {
          Throwable cause = result.exceptionNow();
          failures.add(
              String.valueOf(
                  cause instanceof StatusException e
                      ? e.getStatus().getDescription()
                      : cause.getMessage()));
        }
      }
    }
    if (!failures.isEmpty()) {
      throw failure(refusal + String.join("; ", failures));
    }
  }

  private static String cannotMove(Lease lease) {
    return lease.subject() + " cannot be moved: ";
  }

  private static StatusException failure(String reason) {
    return Status.FAILED_PRECONDITION.withDescription(reason).asException();
  }

  private static StatusException notFound(String reason) {
    return Status.NOT_FOUND.withDescription(reason + "; `yonder status` lists them").asException();
  }
}
