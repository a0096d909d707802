package dev.yonder.node;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.DeregisterResponse;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.Server;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;

/** A gateway's registry that accepts every node and keeps what it is told. */
final class FakeGateway extends NodeRegistryGrpc.NodeRegistryImplBase {
  final CompletableFuture<RegisterRequest> registration = new CompletableFuture<>();
  final CompletableFuture<NodeIdentity> deregistration = new CompletableFuture<>();
  private final BlockingQueue<NodeReport> reports = new LinkedBlockingQueue<>();

  Server serve(String token) throws IOException {
    return NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
        .addService(this)
        .intercept(BearerTokens.requiring(token, "wrong token"))
        .build()
        .start();
  }

  NodeReport awaitReport(Predicate<NodeReport> wanted) throws InterruptedException {
    while (true) {
      NodeReport report = reports.take();
      if (wanted.test(report)) {
        return report;
      }
    }
  }

  @Override
  public void register(RegisterRequest request, StreamObserver<NodeOrders> response) {
    registration.complete(request);
    heartbeat(request.getReport(), response);
  }

  @Override
  public void heartbeat(NodeReport report, StreamObserver<NodeOrders> response) {
    reports.add(report);
    response.onNext(NodeOrders.getDefaultInstance());
    response.onCompleted();
  }

  @Override
  public void deregister(NodeIdentity node, StreamObserver<DeregisterResponse> response) {
    deregistration.complete(node);
    response.onNext(DeregisterResponse.getDefaultInstance());
    response.onCompleted();
  }
}
