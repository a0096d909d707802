package dev.yonder.gateway.liveness;

import dev.yonder.gateway.lease.Moves;
import dev.yonder.protocol.v1.DeregisterResponse;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.RetireResponse;
import io.grpc.StatusException;
import io.grpc.stub.StreamObserver;
import org.springframework.grpc.server.service.GrpcService;

/** The gRPC face of {@link NodeTracker}, for holders of the node token. */
@GrpcService(interceptorNames = "nodeTokenCheck")
public final class NodeRegistryService extends NodeRegistryGrpc.NodeRegistryImplBase {
  private final NodeTracker tracker;
  private final Moves moves;

  NodeRegistryService(NodeTracker tracker, Moves moves) {
    this.moves = moves;
    this.tracker = tracker;
  }

  @Override
  public void register(RegisterRequest request, StreamObserver<NodeOrders> response) {
    try {
      response.onNext(tracker.register(request));
      response.onCompleted();
    } catch (StatusException e) {
      response.onError(e);
    }
  }

  @Override
  public void heartbeat(NodeReport request, StreamObserver<NodeOrders> response) {
    try {
      response.onNext(tracker.heartbeat(request));
      response.onCompleted();
    } catch (StatusException e) {
      response.onError(e);
    }
  }

  @Override
  public void retire(NodeIdentity request, StreamObserver<RetireResponse> response) {
    response.onNext(RetireResponse.newBuilder().addAllMoving(moves.retire(request)).build());
    response.onCompleted();
  }

  @Override
  public void deregister(NodeIdentity request, StreamObserver<DeregisterResponse> response) {
    tracker.deregister(request);
    response.onNext(DeregisterResponse.getDefaultInstance());
    response.onCompleted();
  }
}
