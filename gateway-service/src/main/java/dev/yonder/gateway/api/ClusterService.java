package dev.yonder.gateway.api;

import static java.util.Objects.requireNonNull;

import dev.yonder.gateway.lease.Moves;
import dev.yonder.gateway.lease.Sleeper;
import dev.yonder.gateway.lease.Suspensions;
import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.v1.AwaitLeaseEndRequest;
import dev.yonder.protocol.v1.AwaitLeaseEndResponse;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.DrainNodeRequest;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.LeaseRequest;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.ListLeasesResponse;
import dev.yonder.protocol.v1.ListNodesRequest;
import dev.yonder.protocol.v1.ListNodesResponse;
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

  @FunctionalInterface
  private interface Work<T> {
    T get() throws StatusException, InterruptedException;
  }

  private final ClusterView view;
  private final Moves moves;
  private final Suspensions suspensions;
  private final Sleeper sleeper;

  ClusterService(ClusterView view, Moves moves, Suspensions suspensions, Sleeper sleeper) {
    this.view = view;
    this.moves = moves;
    this.suspensions = suspensions;
    this.sleeper = sleeper;
  }

  @Override
  public void listNodes(ListNodesRequest request, StreamObserver<ListNodesResponse> response) {
    response.onNext(ListNodesResponse.newBuilder().addAllNodes(view.nodes()).build());
    response.onCompleted();
  }

  @Override
  public void listLeases(ListLeasesRequest request, StreamObserver<ListLeasesResponse> response) {
    response.onNext(ListLeasesResponse.newBuilder().addAllLeases(view.leases(tenant())).build());
    response.onCompleted();
  }

  /** Polls, ever more slowly, because only the database knows: any gateway may end the lease. */
  @Override
  public void awaitLeaseEnd(
      AwaitLeaseEndRequest request, StreamObserver<AwaitLeaseEndResponse> response) {
    long pauseMs = 0;
    try {
      while (view.isLive(tenant(), request.getName())) {
        if (Context.current().isCancelled()) {
          response.onError(Status.CANCELLED.asException());
          return;
        }
        pauseMs = Math.min(pauseMs + POLL_STEP_MS, LONGEST_POLL_MS);
        sleeper.sleep(Duration.ofMillis(pauseMs));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      response.onError(Status.UNAVAILABLE.withDescription("the gateway is stopping").asException());
      return;
    }
    response.onNext(AwaitLeaseEndResponse.getDefaultInstance());
    response.onCompleted();
  }

  @Override
  public void migrateLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> view.describe(moves.migrate(tenant(), request.getLease())));
  }

  @Override
  public void checkpointLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> view.describe(moves.checkpoint(tenant(), request.getLease())));
  }

  @Override
  public void suspendLease(LeaseRequest request, StreamObserver<Lease> response) {
    answer(response, () -> view.describe(suspensions.suspend(tenant(), request.getLease())));
  }

  @Override
  public void drainNode(DrainNodeRequest request, StreamObserver<DrainNodeResponse> response) {
    answer(response, () -> drain(request));
  }

  private DrainNodeResponse drain(DrainNodeRequest request)
      throws StatusException, InterruptedException {
    if (!tenant().equals(Tokens.DEFAULT_TENANT)) {
      throw Status.PERMISSION_DENIED
          .withDescription("only the gateway's own token may drain a node")
          .asException();
    }
    if (request.getUndo()) {
      moves.undoDrain(request.getNode());
      return DrainNodeResponse.getDefaultInstance();
    }
    return moves.drain(request.getNode());
  }

  private static <T> void answer(StreamObserver<T> response, Work<T> work) {
    try {
      response.onNext(work.get());
      response.onCompleted();
    } catch (StatusException e) {
      response.onError(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      response.onError(Status.UNAVAILABLE.withDescription("the gateway is stopping").asException());
    }
  }

  private static String tenant() {
    return requireNonNull(GrpcAuthentication.TENANT.get());
  }
}
