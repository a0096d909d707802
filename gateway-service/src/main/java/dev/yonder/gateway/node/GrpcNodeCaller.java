package dev.yonder.gateway.node;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeControlGrpc.NodeControlBlockingStub;
import dev.yonder.protocol.v1.WorkerRequest;
import dev.yonder.protocol.v1.WorkerResponse;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.springframework.grpc.client.GrpcChannelFactory;

/** Calls nodes over gRPC, with one channel for each address. The factory closes the channels. */
public final class GrpcNodeCaller implements NodeCaller {
  private static final Duration PING_TIMEOUT = Duration.ofSeconds(10);

  private final GrpcChannelFactory factory;
  private final ClientInterceptor credentials;
  private final Map<String, ManagedChannel> channels = new ConcurrentHashMap<>();

  public GrpcNodeCaller(GrpcChannelFactory factory, String nodeToken) {
    this.factory = factory;
    this.credentials = BearerTokens.presenting(nodeToken);
  }

  @Override
  public void ping(Node node) throws NodeUnreachableException {
    var _ = call(node, PING_TIMEOUT, stub -> stub.ping(node.identity()));
  }

  @Override
  public long admit(Node node, AdmitRequest request, Duration timeout)
      throws NodeUnreachableException {
    return call(node, timeout, stub -> stub.admit(request)).getAdmission();
  }

  @Override
  public void evict(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException {
    var _ = call(node, timeout, stub -> stub.evict(request(node, client)));
  }

  @Override
  public Optional<String> checkpoint(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException {
    return failure(call(node, timeout, stub -> stub.checkpoint(request(node, client))));
  }

  @Override
  public Optional<String> leave(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException {
    return failure(call(node, timeout, stub -> stub.leave(request(node, client))));
  }

  private static WorkerRequest request(Node node, ClientEpoch client) {
    return WorkerRequest.newBuilder().setNode(node.identity()).setClient(client).build();
  }

  private static Optional<String> failure(WorkerResponse response) {
    return Optional.of(response.getFailure()).filter(failure -> !failure.isEmpty());
  }

  private <T> T call(Node node, Duration timeout, Function<NodeControlBlockingStub, T> call)
      throws NodeUnreachableException {
    String address = node.grpcAddress();
    ManagedChannel channel =
        channels.computeIfAbsent(address, _ -> factory.createChannel("dns:///" + address));
    try {
      return call.apply(
          NodeControlGrpc.newBlockingStub(channel)
              .withInterceptors(credentials)
              .withDeadlineAfter(timeout));
    } catch (StatusRuntimeException e) {
      // A failed channel would go on failing calls for up to two minutes; an idle one tries anew.
      channel.enterIdle();
      throw new NodeUnreachableException(node, describe(e.getStatus()));
    }
  }

  private static String describe(Status status) {
    if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
      return "it did not answer in time";
    }
    Throwable cause = status.getCause();
    return String.valueOf(cause == null ? status.getDescription() : cause.getMessage());
  }
}
