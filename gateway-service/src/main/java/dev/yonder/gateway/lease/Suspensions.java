package dev.yonder.gateway.lease;

import static dev.yonder.gateway.lease.Orders.TIMEOUT;
import static dev.yonder.gateway.lease.Orders.failure;

import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.protocol.v1.ClientEpoch;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a lease's workers put their clients in the journal and exit. {@link Leases} frees the GPU
 * when their node reports that, so it happens even if this gateway has gone by then. Thread-safe.
 */
public final class Suspensions {
  static final BackOff BACK_OFF = new BackOff(Duration.ofSeconds(2), Duration.ofMinutes(10));

  private static final Logger log = LoggerFactory.getLogger(Suspensions.class);

  private final LeaseStore leases;
  private final ClientStore clients;
  private final Orders orders;
  private final NodeCaller caller;
  private final Background background;
  private final InstantSource clock;
  private final Sleeper sleeper;

  /** The leases whose workers have yet to answer this gateway. */
  private final Set<String> underWay = ConcurrentHashMap.newKeySet();

  public Suspensions(
      LeaseStore leases,
      ClientStore clients,
      Orders orders,
      NodeCaller caller,
      Background background,
      InstantSource clock,
      Sleeper sleeper) {
    this.leases = leases;
    this.clients = clients;
    this.orders = orders;
    this.caller = caller;
    this.background = background;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  /** Returns the lease once its workers have gone. A busy program may have resumed it by then. */
  public Lease suspend(String tenant, String idOrName)
      throws StatusException, InterruptedException {
    Lease lease = orders.find(tenant, idOrName);

    if (lease.state() == LeaseState.SUSPENDED) {
      return lease;
    }
    if (lease.wantsStandby()) {
      throw failure(cannotSuspend(lease) + "it was started with --standby");
    }
    List<Client> awake = orders.awaitWorkers(lease, cannotSuspend(lease));
    Instant deadline = clock.instant().plus(TIMEOUT);
    order(lease, awake, false);
    List<ClientEpoch> left = awake.stream().map(Client::atEpoch).toList();
    while (clients.liveOf(lease.id()).stream()
        .anyMatch(client -> client.state().isPlaced() && left.contains(client.atEpoch()))) {
      if (!clock.instant().isBefore(deadline)) {
        throw failure("node " + lease.nodeId() + " has not reported that its workers have gone");
      }
      sleeper.sleep(Orders.POLL_INTERVAL);
    }
    return leases.find(lease.id()).orElseThrow();
  }

  /** Begins to suspend each lease whose clients are all idle, protected and willing. */
  public void suspendIdle() {
    for (Lease lease : leases.dueForSuspension(clock.instant())) {
      List<Client> awake =
          clients.liveOf(lease.id()).stream().filter(client -> !client.suspended()).toList();
      if (awake.stream()
          .allMatch(client -> client.suspendable() && client.idle() && client.isSettled())) {
        begin(lease, awake, true);
      }
    }
  }

  /** Gives the orders in the background, unless the last ones have yet to be answered. */
  void begin(Lease lease, List<Client> awake, boolean onlyIfIdle) {
    if (underWay.add(lease.id())) {
      background.run(() -> attempt(lease, awake, onlyIfIdle));
    }
  }

  private void attempt(Lease lease, List<Client> awake, boolean onlyIfIdle) {
    try {
      order(lease, awake, onlyIfIdle);
      // This is only to let the node's report come before the lease is looked at again.
      leases.noteSuspendAttempts(lease, 0, clock.instant().plus(BACK_OFF.first()));
    } catch (StatusException e) {
      int attempts = leases.suspendAttempts(lease) + 1;
      Duration delay = BACK_OFF.after(attempts);
      leases.noteSuspendAttempts(lease, attempts, clock.instant().plus(delay));
      leases.setPreempted(lease, false);
      log.info("{}; not trying again for {} s", e.getStatus().getDescription(), delay.toSeconds());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      underWay.remove(lease.id());
    }
  }

  private void order(Lease lease, List<Client> awake, boolean onlyIfIdle)
      throws StatusException, InterruptedException {
    Orders.forAll(
        awake,
        cannotSuspend(lease),
        client ->
            orders.sendAway(
                client, node -> caller.suspend(node, client.atEpoch(), onlyIfIdle, TIMEOUT)));
  }

  private static String cannotSuspend(Lease lease) {
    return lease.subject() + " cannot be suspended: ";
  }
}
