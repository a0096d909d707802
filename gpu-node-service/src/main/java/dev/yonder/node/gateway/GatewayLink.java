package dev.yonder.node.gateway;

import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.WorkerOrders;
import dev.yonder.protocol.service.Failures;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the gateway's view of this node true. Every message carries the whole list of clients, so
 * one that is lost costs nothing, and one is sent at once whenever the list changes.
 *
 * <p>One thread sends them all, which keeps reports in order. Losing the gateway stops no client.
 */
public final class GatewayLink implements AutoCloseable {
  static final Duration HEARTBEAT_INTERVAL = Duration.ofSeconds(2);

  private static final Logger log = LoggerFactory.getLogger(GatewayLink.class);
  private static final Duration QUICK_RETRY = Duration.ofMillis(200);
  private static final int QUICK_RETRIES = 150;
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(3);

  private final Registry registry;
  private final ClientTable clients;
  private final Supplier<Map<String, String>> unhealthyGpus;
  private volatile @Nullable Thread thread;
  private volatile boolean connected;
  private boolean registered;
  private boolean everRegistered;
  private int failuresInARow;
  private Status.Code lastFailure = Status.Code.OK;

  public GatewayLink(
      Registry registry,
      ClientTable clients,
      Supplier<Map<String, String>> unhealthyGpus,
      MeterRegistry meters) {
    this.registry = registry;
    this.clients = clients;
    this.unhealthyGpus = unhealthyGpus;
    Gauge.builder("yonder.node.registered", this, link -> link.connected ? 1 : 0)
        .description("Whether the gateway accepted the node's last report")
        .register(meters);
  }

  /**
   * Calls {@code joined} after the first registration, and {@code dismissed} if it must give up.
   */
  public void start(RegisterRequest offer, Runnable joined, Consumer<String> dismissed) {
    thread =
        Thread.ofPlatform()
            .daemon()
            .name("gateway-link")
            .start(() -> run(offer, joined, dismissed));
  }

  /** Sends the journaled clients elsewhere, and waits at most so long for their workers to go. */
  public void retire(NodeIdentity node, Duration timeout) {
    if (timeout.isZero() || !clients.hasJournaledClients()) {
      return;
    }
    log.info("draining, for at most {} s", timeout.toSeconds());
    List<ClientEpoch> moving = List.of();
    try {
      moving = registry.retire(node).getMovingList();
    } catch (StatusRuntimeException e) {
      log.debug("the gateway was not told that this node is stopping", e);
    }
    WorkerOrders orders = new WorkerOrders(clients);
    // The gateway may die before it has moved them, so half of the time is kept for the journal.
    Duration direct = moving.isEmpty() ? Duration.ZERO : timeout.dividedBy(2);
    try {
      boolean moved = !moving.isEmpty() && completes(orders.retire(moving), direct);
      if (!moved && !completes(orders.retire(List.of()), timeout.minus(direct))) {
        log.warn(
            "not every worker left in time; their clients must recover from the journal as it is");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static boolean completes(Future<?> work, Duration timeout) throws InterruptedException {
    try {
      work.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
      return true;
    } catch (ExecutionException | TimeoutException e) {
      return false;
    }
  }

  /** Tells the gateway that the node has stopped, if it can be told. */
  @Override
  public void close() {
    Thread running = thread;
    if (running != null) {
      running.interrupt();
      try {
        running.join(CLOSE_TIMEOUT);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void run(RegisterRequest offer, Runnable joined, Consumer<String> dismissed) {
    try {
      while (true) {
        boolean joinedBefore = everRegistered;
        Duration pause = exchange(offer);
        if (everRegistered && !joinedBefore) {
          joined.run();
        }
        clients.awaitChange(pause);
      }
    } catch (InterruptedException e) {
      leave(offer);
    } catch (RuntimeException e) {
      dismissed.accept(Failures.describe(e));
    }
  }

  /** Sends one report, and returns how long to wait before the next. */
  Duration exchange(RegisterRequest offer) {
    NodeReport report = report(offer);
    NodeOrders orders;
    try {
      orders =
          registered
              ? registry.heartbeat(report)
              : registry.register(offer.toBuilder().setReport(report).build());
    } catch (StatusRuntimeException e) {
      return failed(e.getStatus());
    }
    if (!connected) {
      log.info("registered with the gateway as {}", report.getNode().getId());
    }
    connected = true;
    registered = true;
    everRegistered = true;
    failuresInARow = 0;
    lastFailure = Status.Code.OK;
    clients.delivered(report);
    for (ClientEpoch client : orders.getDropClientsList()) {
      var _ = clients.drop(client);
    }
    for (String standby : orders.getDropStandbysList()) {
      var _ = clients.standbys().dismiss(standby);
    }
    return HEARTBEAT_INTERVAL;
  }

  private NodeReport report(RegisterRequest offer) {
    return clients.report(offer.getReport().getNode()).toBuilder()
        .putAllUnhealthyGpus(unhealthyGpus.get())
        .build();
  }

  private Duration failed(Status status) {
    connected = false;
    Status.Code code = status.getCode();
    boolean refused = code == Status.Code.UNAUTHENTICATED || code == Status.Code.INVALID_ARGUMENT;
    // A node that has joined may have clients, so it outlasts a gateway with the wrong settings.
    if (code == Status.Code.FAILED_PRECONDITION || (refused && !everRegistered)) {
      throw new IllegalStateException("the gateway refused this node: " + status.getDescription());
    }
    if (code == Status.Code.NOT_FOUND && registered) {
      registered = false;
      return Duration.ZERO;
    }
    if (code != lastFailure && !Thread.currentThread().isInterrupted()) {
      Throwable cause = status.getCause();
      log.info(
          "waiting for the gateway: {}",
          cause == null ? status.getDescription() : cause.getMessage());
    }
    lastFailure = code;
    failuresInARow = Math.min(failuresInARow + 1, QUICK_RETRIES);
    return failuresInARow < QUICK_RETRIES ? QUICK_RETRY : HEARTBEAT_INTERVAL;
  }

  private void leave(RegisterRequest offer) {
    try {
      if (registered) {
        NodeReport last = report(offer);
        if (last.getEndedCount() > 0) {
          // A goodbye that went unreported would leave its lease waiting for a program that has
          // ended.
          registry.heartbeat(last);
        }
        registry.deregister(last.getNode());
      }
    } catch (StatusRuntimeException e) {
      log.debug("the gateway was not told that this node has stopped", e);
    }
  }
}
