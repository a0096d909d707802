package dev.yonder.gateway.api;

import static dev.yonder.gateway.api.GrpcAuthentication.caller;
import static dev.yonder.gateway.api.Work.answer;

import dev.yonder.gateway.lease.Sleeper;
import dev.yonder.protocol.v1.AwaitLeaseEndRequest;
import dev.yonder.protocol.v1.AwaitLeaseEndResponse;
import dev.yonder.protocol.v1.CancelledLease;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.DrainNodeRequest;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.LeaseRequest;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.ListLeasesResponse;
import dev.yonder.protocol.v1.ListNodesRequest;
import dev.yonder.protocol.v1.ListNodesResponse;
import dev.yonder.protocol.v1.ListQueueResponse;
import dev.yonder.protocol.v1.TokenInfo;
import dev.yonder.protocol.v1.WhoAmIRequest;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import org.springframework.grpc.server.service.GrpcService;

/** The users' gRPC API. Thread-safe. */
@GrpcService(interceptors = GrpcAuthentication.class)
final class ClusterService extends ClusterGrpc.ClusterImplBase {
  private static final long POLL_STEP_MS = 5;
  private static final long LONGEST_POLL_MS = 1000;

  private final ClusterView view;
  private final ClusterActions actions;
  private final Sleeper sleeper;

  ClusterService(ClusterView view, ClusterActions actions, Sleeper sleeper) {
    this.view = view;
    this.actions = actions;
    this.sleeper = sleeper;
  }

  @Override
  public void whoAmI(WhoAmIRequest request, StreamObserver<TokenInfo> response) {
    answer(response, () -> actions.describe(caller()));
  }

  @Override
  public void listNodes(ListNodesRequest request, StreamObserver<ListNodesResponse> response) {
    answer(response, () -> ListNodesResponse.newBuilder().addAllNodes(view.nodes()).build());
  }

  @Override
  public void listLeases(ListLeasesRequest request, StreamObserver<ListLeasesResponse> response) {
    answer(
        response,
        () ->
            ListLeasesResponse.newBuilder()
                .addAllLeases(actions.leases(caller(), request.getAllTenants()))
                .build());
  }

  @Override
  public void awaitLeaseEnd(
      AwaitLeaseEndRequest request, StreamObserver<AwaitLeaseEndResponse> response) {
    answer(response, () -> awaitEnd(request.getName()));
  }

  @Override
  public void migrateLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> actions.migrate(caller(), request.getLease()));
  }

  @Override
  public void checkpointLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> actions.checkpoint(caller(), request.getLease()));
  }

  @Override
  public void suspendLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> actions.suspend(caller(), request.getLease()));
  }

  @Override
  public void drainNode(DrainNodeRequest request, StreamObserver<DrainNodeResponse> response) {
    answer(response, () -> actions.drain(caller(), request));
  }

  @Override
  public void listQueue(ListLeasesRequest request, StreamObserver<ListQueueResponse> response) {
    answer(
        response,
        () ->
            ListQueueResponse.newBuilder()
                .addAllWaiting(actions.queue(caller(), request.getAllTenants()))
                .build());
  }

  @Override
  public void cancelLease(LeaseRequest request, StreamObserver<CancelledLease> response) {
    answer(response, () -> actions.cancel(caller(), request.getLease()));
  }

  /** Polls, ever more slowly, because only the database knows: any gateway may end the lease. */
  private AwaitLeaseEndResponse awaitEnd(String name) throws StatusException, InterruptedException {
    long pauseMs = 0;
    while (view.isLive(caller().tenant(), name)) {
      if (Context.current().isCancelled()) {
        throw Status.CANCELLED.asException();
      }
      pauseMs = Math.min(pauseMs + POLL_STEP_MS, LONGEST_POLL_MS);
      sleeper.sleep(Duration.ofMillis(pauseMs));
    }
    return AwaitLeaseEndResponse.getDefaultInstance();
  }
}
