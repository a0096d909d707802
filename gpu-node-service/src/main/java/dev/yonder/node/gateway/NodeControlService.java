package dev.yonder.node.gateway;

import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.WorkerKeys;
import dev.yonder.node.client.WorkerOrders;
import dev.yonder.node.sample.Sampler;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.AdmitResponse;
import dev.yonder.protocol.v1.DismissRequest;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.HandoverRequest;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.PingResponse;
import dev.yonder.protocol.v1.SampleRequest;
import dev.yonder.protocol.v1.WorkerRequest;
import dev.yonder.protocol.v1.WorkerResponse;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.springframework.grpc.server.service.GrpcService;

/** Answers the gateway's calls. Thread-safe. */
@GrpcService
public final class NodeControlService extends NodeControlGrpc.NodeControlImplBase {
  /** Well within the second that the gateway gives a node to answer. */
  private static final long EXIT_PATIENCE_MS = 500;

  private final NodeIdentity identity;
  private final ClientTable clients;
  private final WorkerOrders orders;
  private final WorkerKeys keys;
  private final Sampler sampler;

  NodeControlService(NodeIdentity identity, ClientTable clients, WorkerKeys keys, Sampler sampler) {
    this.identity = identity;
    this.clients = clients;
    this.orders = new WorkerOrders(clients);
    this.keys = keys;
    this.sampler = sampler;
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
        request.getNode(),
        response,
        () -> briefly(orders.evict(request.getClient(), request.getSpareUnprotected())));
  }

  @Override
  public void checkpoint(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(request.getNode(), response, () -> orders.checkpoint(request.getClient()));
  }

  @Override
  public void leave(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(
        request.getNode(),
        response,
        () -> orders.leave(request.getClient(), request.getSkipCheckpoint()));
  }

  @Override
  public void suspend(WorkerRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(
        request.getNode(),
        response,
        () -> orders.suspend(request.getClient(), request.getOnlyIfIdle()));
  }

  @Override
  public void offerHandover(HandoverRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(
        request.getNode(),
        response,
        () ->
            CompletableFuture.completedFuture(
                clients.offerHandover(request.getClient(), request.getTicketHash())));
  }

  @Override
  public void follow(FollowRequest request, StreamObserver<AdmitResponse> response) {
    answer(
        request.getTerms().getNode(),
        response,
        () ->
            CompletableFuture.completedFuture(
                AdmitResponse.newBuilder()
                    .setAdmission(clients.standbys().follow(request, keys))
                    .build()));
  }

  @Override
  public void dismiss(DismissRequest request, StreamObserver<WorkerResponse> response) {
    answerFor(
        request.getNode(),
        response,
        () -> briefly(clients.standbys().dismiss(request.getStandby()).thenApply(_ -> "")));
  }

  @Override
  public void sample(SampleRequest request, StreamObserver<GpuSample> response) {
    answer(
        request.getNode(),
        response,
        () -> CompletableFuture.completedFuture(sampler.sample(request)));
  }

  /** A worker that has been killed counts as gone, even if it is slow to go. */
  private static CompletableFuture<String> briefly(CompletableFuture<String> exit) {
    return exit.completeOnTimeout("", EXIT_PATIENCE_MS, TimeUnit.MILLISECONDS);
  }

  private void answerFor(
      NodeIdentity addressee,
      StreamObserver<WorkerResponse> response,
      Supplier<CompletableFuture<String>> work) {
    // Asynchronously, since the answers are settled under the table's lock.
    answer(
        addressee,
        response,
        () ->
            work.get()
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
