package dev.yonder.sdk;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.v1.AwaitLeaseEndRequest;
import dev.yonder.protocol.v1.AwaitLeaseEndResponse;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.LeaseRequest;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.ListLeasesResponse;
import dev.yonder.protocol.v1.ListNodesRequest;
import dev.yonder.protocol.v1.ListNodesResponse;
import dev.yonder.protocol.v1.Node;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;

/** Has one node, and a lease that never ends. It refuses to list leases. */
final class FakeGateway extends ClusterGrpc.ClusterImplBase
    implements ServerInterceptor, AutoCloseable {
  static final String ENDLESS_LEASE = "endless";

  final CompletableFuture<String> authorization = new CompletableFuture<>();

  private final InetAddress loopback = InetAddress.getLoopbackAddress();
  private final ServerSocket callPort = new ServerSocket(0, 1, loopback);
  private final Server grpc =
      NettyServerBuilder.forAddress(new InetSocketAddress(loopback, 0))
          .addService(this)
          .intercept(this)
          .build()
          .start();

  FakeGateway() throws IOException {}

  ServerAddress address() {
    return new ServerAddress(loopback.getHostAddress(), callPort.getLocalPort());
  }

  FutureTask<Message> answerDiscovery() {
    Message ports = Message.of("discovered").with("grpc.port", grpc.getPort()).with("http.port", 1);
    return answerWith(ports.encode());
  }

  /** Answers the next request on the call port, and gives that request. */
  FutureTask<Message> answerWith(byte[] answer) {
    FutureTask<Message> exchange =
        new FutureTask<>(
            () -> {
              try (Socket client = callPort.accept()) {
                Message request = Message.read(client.getInputStream());
                client.getOutputStream().write(answer);
                return request;
              }
            });
    Thread.startVirtualThread(exchange);
    return exchange;
  }

  @Override
  public void listNodes(ListNodesRequest request, StreamObserver<ListNodesResponse> answer) {
    answer.onNext(ListNodesResponse.newBuilder().addNodes(Node.newBuilder().setId("one")).build());
    answer.onCompleted();
  }

  @Override
  public void listLeases(ListLeasesRequest request, StreamObserver<ListLeasesResponse> answer) {
    answer.onError(Status.UNAUTHENTICATED.withDescription("the token is revoked").asException());
  }

  @Override
  public void awaitLeaseEnd(
      AwaitLeaseEndRequest request, StreamObserver<AwaitLeaseEndResponse> answer) {
    if (!request.getName().equals(ENDLESS_LEASE)) {
      answer.onNext(AwaitLeaseEndResponse.getDefaultInstance());
      answer.onCompleted();
    }
  }

  @Override
  public void migrateLease(LeaseRequest request, StreamObserver<Lease> answer) {
    answer.onError(
        Status.FAILED_PRECONDITION
            .withDescription(request.getLease() + " has no journal")
            .asException());
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    authorization.complete(
        headers.get(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER)));
    return next.startCall(call, headers);
  }

  @Override
  public void close() throws IOException {
    grpc.shutdownNow();
    callPort.close();
  }
}
