package dev.yonder.node.gateway;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import dev.yonder.protocol.v1.NodeRegistryGrpc.NodeRegistryBlockingStub;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.RetireResponse;
import io.grpc.ManagedChannel;
import java.time.Duration;

/** The registry, over gRPC. Thread-safe. */
public final class GrpcRegistry implements Registry {
  private static final Duration REGISTER_TIMEOUT = Duration.ofSeconds(20);
  private static final Duration HEARTBEAT_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration DEREGISTER_TIMEOUT = Duration.ofSeconds(1);

  private final ManagedChannel channel;
  private final NodeRegistryBlockingStub stub;

  public GrpcRegistry(ManagedChannel channel, String token) {
    this.channel = channel;
    this.stub =
        NodeRegistryGrpc.newBlockingStub(channel).withInterceptors(BearerTokens.presenting(token));
  }

  @Override
  public NodeOrders register(RegisterRequest request) {
    // gRPC's own back-off grows to two minutes, long enough for the gateway to give this node up.
    channel.resetConnectBackoff();
    return stub.withDeadlineAfter(REGISTER_TIMEOUT).register(request);
  }

  @Override
  public NodeOrders heartbeat(NodeReport report) {
    channel.resetConnectBackoff();
    return stub.withDeadlineAfter(HEARTBEAT_TIMEOUT).heartbeat(report);
  }

  @Override
  public RetireResponse retire(NodeIdentity node) {
    return stub.withDeadlineAfter(DEREGISTER_TIMEOUT).retire(node);
  }

  @Override
  public void deregister(NodeIdentity node) {
    var _ = stub.withDeadlineAfter(DEREGISTER_TIMEOUT).deregister(node);
  }
}
