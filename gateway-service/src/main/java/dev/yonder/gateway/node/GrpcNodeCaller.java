package dev.yonder.gateway.node;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.DismissRequest;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.HandoverRequest;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeControlGrpc.NodeControlBlockingStub;
import dev.yonder.protocol.v1.SampleRequest;
import dev.yonder.protocol.v1.WorkerRequest;
import dev.yonder.protocol.v1.WorkerResponse;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.springframework.grpc.client.GrpcChannelFactory;

/** Calls nodes over gRPC, with one channel for each address. The factory closes the channels. */
public final class GrpcNodeCaller implements NodeCaller {
  private final GrpcChannelFactory factory;
  private final ClientInterceptor credentials;
  private final Map<String, ManagedChannel> channels = new ConcurrentHashMap<>();

  public GrpcNodeCaller(GrpcChannelFactory factory, String nodeToken) {
    this.factory = factory;
    this.credentials = BearerTokens.presenting(nodeToken);
  }

  @Override
  public void ping(Node node, Duration timeout) throws NodeUnreachableException {
    var _ = call(node, timeout, stub -> stub.ping(node.identity()));
  }

  @Override
  public long admit(Node node, AdmitRequest request, Duration timeout)
      throws NodeUnreachableException {
    return call(node, timeout, stub -> stub.admit(request)).getAdmission();
  }

  @Override
  public Optional<String> evict(
      Node node, ClientEpoch client, boolean spareUnprotected, Duration timeout)
      throws NodeUnreachableException {
    WorkerRequest request = request(node, client).setSpareUnprotected(spareUnprotected).build();
    return failure(call(node, timeout, stub -> stub.evict(request)));
  }

  @Override
  public Optional<String> checkpoint(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException {
    return failure(call(node, timeout, stub -> stub.checkpoint(request(node, client).build())));
  }

  @Override
  public Optional<String> leave(
      Node node, ClientEpoch client, boolean skipCheckpoint, Duration timeout)
      throws NodeUnreachableException {
    WorkerRequest request = request(node, client).setSkipCheckpoint(skipCheckpoint).build();
    return failure(call(node, timeout, stub -> stub.leave(request)));
  }

  @Override
  public Optional<String> suspend(
      Node node, ClientEpoch client, boolean onlyIfIdle, Duration timeout)
      throws NodeUnreachableException {
    WorkerRequest request = request(node, client).setOnlyIfIdle(onlyIfIdle).build();
    return failure(call(node, timeout, stub -> stub.suspend(request)));
  }

  @Override
  public Optional<String> offerHandover(
      Node node, ClientEpoch client, String ticketHash, Duration timeout)
      throws NodeUnreachableException {
    HandoverRequest request =
        HandoverRequest.newBuilder()
            .setNode(node.identity())
            .setClient(client)
            .setTicketHash(ticketHash)
            .build();
    return failure(call(node, timeout, stub -> stub.offerHandover(request)));
  }

  @Override
  public long follow(Node node, FollowRequest request, Duration timeout)
      throws NodeUnreachableException {
    return call(node, timeout, stub -> stub.follow(request)).getAdmission();
  }

  @Override
  public void dismiss(Node node, String standby, Duration timeout) throws NodeUnreachableException {
    DismissRequest request =
        DismissRequest.newBuilder().setNode(node.identity()).setStandby(standby).build();
    var _ = call(node, timeout, stub -> stub.dismiss(request));
  }

  @Override
  public GpuSample sample(Node node, SampleRequest request, Duration timeout)
      throws NodeUnreachableException {
    return call(node, timeout, stub -> stub.sample(request));
  }

  private static WorkerRequest.Builder request(Node node, ClientEpoch client) {
    return WorkerRequest.newBuilder().setNode(node.identity()).setClient(client);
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
      throw new NodeUnreachableException(node, describe(e.getStatus()), wasRefused(e.getStatus()));
    }
  }

  /** Netty reports a connection that timed out with the same class, so only the text tells. */
  private static boolean wasRefused(Status status) {
    return status.getCause() instanceof ConnectException cause
        && String.valueOf(cause.getMessage()).contains("refused");
  }

  private static String describe(Status status) {
    if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
      return "it did not answer in time";
    }
    Throwable cause = status.getCause();
    return String.valueOf(cause == null ? status.getDescription() : cause.getMessage());
  }
}
