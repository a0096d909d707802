package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.v1.CancelledLease;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends leases against their programs' will: when a user says so, and when their time is up. The
 * reason is stored first, so that any gateway can finish, and can tell the programs. Thread-safe.
 */
public final class Cancellations {
  private static final Logger log = LoggerFactory.getLogger(Cancellations.class);
  private static final Duration NODE_TIMEOUT = Duration.ofSeconds(3);

  private final LeaseStore store;
  private final WaiterStore waiters;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Leases leases;
  private final Orders orders;
  private final NodeCaller caller;
  private final Audit audit;
  private final Background background;
  private final InstantSource clock;
  private final Sleeper sleeper;

  /** The clients whose nodes have yet to answer this gateway. */
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  public Cancellations(
      LeaseStore store,
      WaiterStore waiters,
      ClientStore clients,
      NodeStore nodes,
      Leases leases,
      Orders orders,
      NodeCaller caller,
      Audit audit,
      Background background,
      InstantSource clock,
      Sleeper sleeper) {
    this.store = store;
    this.waiters = waiters;
    this.clients = clients;
    this.nodes = nodes;
    this.leases = leases;
    this.orders = orders;
    this.caller = caller;
    this.audit = audit;
    this.background = background;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  /** Takes a request out of the queue, or ends a lease and returns when its GPU is free. */
  public CancelledLease cancel(String tenant, String idOrName, String user)
      throws StatusException, InterruptedException {
    String reason = "was cancelled by " + user;
    CancelledLease.Builder cancelled = CancelledLease.newBuilder().setTenant(tenant);
    Optional<Waiter> waiter =
        waiters.asking(clock.instant()).stream()
            .filter(
                each ->
                    each.tenant().equals(tenant)
                        && (each.id().equals(idOrName) || each.name().equals(idOrName)))
            .findFirst();
    if (waiter.isPresent()) {
      waiters.cancel(tenant, waiter.get().name(), reason);
      // It may have been given its GPU meanwhile.
      store.findLive(tenant, waiter.get().name()).ifPresent(lease -> mark(lease, reason));
      return cancelled.setId(waiter.get().id()).setName(waiter.get().name()).build();
    }
    Lease lease = orders.find(tenant, idOrName);
    mark(lease, reason);
    Instant deadline = clock.instant().plus(Orders.TIMEOUT);
    for (stop(lease); !clients.liveOf(lease.id()).isEmpty(); stop(lease)) {
      if (!clock.instant().isBefore(deadline)) {
        throw Orders.failure(
            "node " + lease.nodeId() + " has not reported that its workers have gone");
      }
      sleeper.sleep(Orders.POLL_INTERVAL);
    }
    return cancelled.setId(lease.id()).setName(lease.name()).build();
  }

  /** Cancels the leases whose time is up, and carries on with all that are cancelled. */
  public void enforce() {
    for (Lease lease : store.outOfTime(clock.instant())) {
      String limit = Durations.format(lease.terms().maxTime());
      if (mark(
          lease, "was ended: it had held a GPU for " + limit + ", which is its greatest time")) {
        audit.noteOwn(
            lease.tenant(),
            "lease.expire",
            lease.id() + " " + PeerText.quote(lease.name()) + ", after " + limit);
      }
    }
    store.cancelled().forEach(this::stop);
  }

  /** The lease of this client, live or not, if it is the tenant's. */
  public Optional<Lease> leaseOf(String tenant, String clientId) {
    return clients
        .find(clientId)
        .flatMap(client -> store.find(client.leaseId()))
        .filter(lease -> lease.tenant().equals(tenant));
  }

  /** Whether this is the token with which the client said hello. */
  public boolean cameWith(String clientId, Credential token) {
    return clients.cameWith(clientId, token.id());
  }

  private boolean mark(Lease lease, String reason) {
    // A process that waits to join it would otherwise begin a new lease of that name.
    waiters.cancel(lease.tenant(), lease.name(), reason);
    return store.cancel(lease, reason);
  }

  /** A client that has a worker ends only after its node's report, when the GPU is truly free. */
  private void stop(Lease lease) {
    for (Client client : clients.liveOf(lease.id())) {
      if (!client.state().isPlaced()) {
        leases.end(client, "it was cancelled");
      } else if (underWay.add(client.id())) {
        background.run(() -> evict(client));
      }
    }
  }

  private void evict(Client client) {
    try {
      Optional<Node> node = nodes.findReady(client.nodeId(), client.nodeIncarnation());
      if (node.isPresent()) {
        var _ = caller.evict(node.get(), client.atEpoch(), false, NODE_TIMEOUT);
      }
    } catch (NodeUnreachableException e) {
      log.debug("node {} will be asked again to stop a cancelled client", client.nodeId(), e);
    } finally {
      underWay.remove(client.id());
    }
  }
}
