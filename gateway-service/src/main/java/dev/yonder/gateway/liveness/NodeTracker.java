package dev.yonder.gateway.liveness;

import dev.yonder.gateway.lease.Background;
import dev.yonder.gateway.lease.Cordons;
import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.lease.Standbys;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.Status;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.InstantSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Acts on what nodes say of themselves. Thread-safe. Its errors are those of node.proto. */
public final class NodeTracker {
  private static final Logger log = LoggerFactory.getLogger(NodeTracker.class);
  private static final Duration PING_TIMEOUT = Duration.ofSeconds(10);

  private final NodeStore nodes;
  private final Leases leases;
  private final Standbys standbys;
  private final Cordons cordons;
  private final NodeCaller caller;
  private final InstantSource clock;

  public NodeTracker(
      NodeStore nodes,
      Leases leases,
      Standbys standbys,
      Cordons cordons,
      NodeCaller caller,
      InstantSource clock) {
    this.nodes = nodes;
    this.leases = leases;
    this.standbys = standbys;
    this.cordons = cordons;
    this.caller = caller;
    this.clock = clock;
  }

  /** Connects to the nodes that the last gateway knew, since a recovery has no time for that. */
  public void greetKnownNodes(Background background) {
    nodes.gpus().stream()
        .map(OfferedGpu::node)
        .filter(node -> node.state() == NodeState.READY)
        .distinct()
        .forEach(node -> background.run(() -> greet(node)));
  }

  public NodeOrders register(RegisterRequest request) throws StatusException {
    Node node = Registrations.check(request);
    try {
      caller.ping(node, PING_TIMEOUT);
    } catch (NodeUnreachableException e) {
      throw Status.UNAVAILABLE
          .withDescription(e.getMessage() + "; check the node's bind and advertise-host")
          .asException();
    }
    nodes.save(node, request.getGpusList(), clock.instant());
    log.info("node {} is ready at {}, GPUs: {}", node.id(), node.host(), request.getGpusCount());
    leases.endAbandoned();
    return orders(request.getReport());
  }

  public NodeOrders heartbeat(NodeReport report) throws StatusException {
    NodeIdentity identity = report.getNode();
    if (nodes.touch(identity, clock.instant())) {
      return orders(report);
    }
    boolean replaced =
        nodes
            .find(identity.getId())
            .filter(node -> node.state() == NodeState.READY && !node.identity().equals(identity))
            .isPresent();
    throw replaced
        ? Status.FAILED_PRECONDITION
            .withDescription("another process has registered with this id; give each node its own")
            .asException()
        : Status.NOT_FOUND.withDescription("this node is not registered").asException();
  }

  public void deregister(NodeIdentity identity) {
    nodes
        .find(identity.getId())
        .filter(node -> node.identity().equals(identity))
        .filter(node -> node.state().canBecome(NodeState.STOPPED))
        .ifPresent(
            node -> {
              if (nodes.move(node, NodeState.STOPPED)) {
                log.info("node {} has stopped", node.id());
                leases.endAbandoned();
              }
            });
  }

  private void greet(Node node) {
    try {
      caller.ping(node, PING_TIMEOUT);
    } catch (NodeUnreachableException e) {
      log.info("{}", e.getMessage());
    }
  }

  private NodeOrders orders(NodeReport report) {
    cordons.note(report);
    return NodeOrders.newBuilder()
        .addAllDropClients(leases.reconcile(report))
        .addAllDropStandbys(standbys.reconcile(report))
        .build();
  }
}
