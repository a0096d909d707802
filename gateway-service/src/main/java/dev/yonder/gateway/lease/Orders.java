package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.protocol.handshake.PeerText;
import io.grpc.Status;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * What moves and suspensions share: finding a lease, and giving its workers orders side by side.
 * Its errors are those of cluster.proto. Thread-safe.
 */
public final class Orders {
  static final Duration TIMEOUT = Duration.ofMinutes(10);
  static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  /** Long enough for a process to attach, or to be found to have exited. */
  private static final Duration WORKER_WAIT = Duration.ofSeconds(30);

  @FunctionalInterface
  interface Step<T> {
    Optional<String> failureOf(T subject)
        throws NodeUnreachableException, StatusException, InterruptedException;
  }

  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final InstantSource clock;
  private final Sleeper sleeper;

  public Orders(
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      InstantSource clock,
      Sleeper sleeper) {
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  /** Gives an order that makes the worker exit. If it does, the next recovery is no failover. */
  Optional<String> sendAway(Client client, Step<Node> order)
      throws NodeUnreachableException, StatusException, InterruptedException {
    clients.noteAskedToLeave(client, true);
    boolean left = false;
    try {
      Optional<String> failure = order.failureOf(nodeOf(client));
      left = failure.isEmpty();
      return failure;
    } finally {
      if (!left) {
        clients.noteAskedToLeave(client, false);
      }
    }
  }

  Lease find(String tenant, String idOrName) throws StatusException {
    return leases
        .find(idOrName)
        .filter(lease -> lease.tenant().equals(tenant) && lease.state() != LeaseState.ENDED)
        .or(() -> leases.findLive(tenant, idOrName))
        .orElseThrow(() -> notFound("there is no live lease " + PeerText.quote(idOrName)));
  }

  List<Client> journaledClients(Lease lease, String refusal) throws StatusException {
    List<Client> live = clients.liveOf(lease.id());
    for (Client client : live) {
      if (!client.journaled()) {
        throw failure(refusal + client.unprotectedReason());
      }
    }
    return live;
  }

  /** The clients that are not suspended, once each has a worker that can be given an order. */
  List<Client> awaitWorkers(Lease lease, String refusal)
      throws StatusException, InterruptedException {
    Instant deadline = clock.instant().plus(WORKER_WAIT);
    while (true) {
      List<Client> live = journaledClients(lease, refusal);
      if (live.isEmpty()) {
        throw failure(refusal + "it has ended");
      }
      List<Client> awake = live.stream().filter(client -> !client.suspended()).toList();
      if (awake.stream().allMatch(client -> client.state() == ClientState.ATTACHED)) {
        return awake;
      }
      if (!clock.instant().isBefore(deadline)) {
        throw failure(
            refusal
                + "one of its programs has had no worker for "
                + WORKER_WAIT.toSeconds()
                + " s");
      }
      sleeper.sleep(POLL_INTERVAL);
    }
  }

  Node nodeOf(Client client) throws StatusException {
    return nodes
        .find(client.nodeId())
        .orElseThrow(() -> failure("node " + client.nodeId() + " has gone"));
  }

  /** Takes the steps side by side, lets all finish, and then throws for those that failed. */
  static <T> void forAll(List<T> subjects, String refusal, Step<T> step)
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

  static StatusException failure(String reason) {
    return Status.FAILED_PRECONDITION.withDescription(reason).asException();
  }

  static StatusException notFound(String reason) {
    return Status.NOT_FOUND.withDescription(reason + "; `yonder status` lists them").asException();
  }
}
