package dev.yonder.node.gateway;

import dev.yonder.node.client.ClientTable;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.AdmitResponse;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.PingResponse;
import dev.yonder.protocol.v1.WorkerRequest;
import dev.yonder.protocol.v1.WorkerResponse;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.grpc.server.service.GrpcService;

/** Answers the gateway's calls. Thread-safe. */
@GrpcService
public final class NodeControlService extends NodeControlGrpc.NodeControlImplBase {
  /** Well within the second that the gateway gives a node to answer. */
  private static final long EXIT_PATIENCE_MS = 500;

  private final NodeIdentity identity;
  private final ClientTable clients;

  NodeControlService(NodeIdentity identity, ClientTable clients) {
    this.identity = identity;
    this.clients = clients;
  }

  @Override
  public void ping(NodeIdentity request, StreamObserver<PingResponse> response) {
    answer(
        request,
        response,
        () -> CompletableFuture.completedFuture(PingResponse.getDefaultInstance()));
  }

  @Override
  public void admit(AdmitRequest request, StreamObserver<AdmitResponse> response) {
    answer(
        request.getNode(),
        response,
        () ->
            CompletableFuture.completedFuture(
                AdmitResponse.newBuilder().setAdmission(clients.admit(request)).build()));
  }

  @Override
  public void evict(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(
        request,
        response,
        client ->
            clients
                .drop(client)
                .thenApply(_ -> "")
                .completeOnTimeout("", EXIT_PATIENCE_MS, TimeUnit.MILLISECONDS));
  }

  @Override
  public void checkpoint(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(request, response, clients::checkpoint);
  }

  @Override
  public void leave(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(request, response, clients::leave);
  }

  private void answerFor(
      WorkerRequest request,
      StreamObserver<WorkerResponse> response,
      Function<ClientEpoch, CompletableFuture<String>> work) {
    // Asynchronously, since the answers are settled under the table's lock.
    answer(
        request.getNode(),
        response,
        () ->
            work.apply(request.getClient())
                .thenApplyAsync(
                    failure -> WorkerResponse.newBuilder().setFailure(failure).build()));
  }

  private <T> void answer(
      NodeIdentity addressee, StreamObserver<T> response, Supplier<CompletableFuture<T>> work) {
    if (!addressee.equals(identity)) {
      response.onError(
          Status.FAILED_PRECONDITION
              .withDescription(
                  "another process, of node " + identity.getId() + ", has that address")
              .asException());
      return;
    }
    try {
      var _ =
          work.get()
              .thenAccept(
                  result -> {
                    response.onNext(result);
                    response.onCompleted();
                  });
    } catch (IllegalArgumentException e) {
      response.onError(Status.INVALID_ARGUMENT.withDescription(e.getMessage()).asException());
    }
  }
}
