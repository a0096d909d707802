package dev.yonder.node.gateway;

import dev.yonder.node.client.ClientTable;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.AdmitResponse;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.PingResponse;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.function.Supplier;
import org.springframework.grpc.server.service.GrpcService;

/** Answers the gateway's calls. Thread-safe. */
@GrpcService
public final class NodeControlService extends NodeControlGrpc.NodeControlImplBase {
  private final NodeIdentity identity;
  private final ClientTable clients;

  NodeControlService(NodeIdentity identity, ClientTable clients) {
    this.identity = identity;
    this.clients = clients;
  }

  @Override
  public void ping(NodeIdentity request, StreamObserver<PingResponse> response) {
    answer(request, response, PingResponse::getDefaultInstance);
  }

  @Override
  public void admit(AdmitRequest request, StreamObserver<AdmitResponse> response) {
    answer(
        request.getNode(),
        response,
        () -> AdmitResponse.newBuilder().setAdmission(clients.admit(request)).build());
  }

  private <T> void answer(NodeIdentity addressee, StreamObserver<T> response, Supplier<T> work) {
    if (!addressee.equals(identity)) {
      response.onError(
          Status.FAILED_PRECONDITION
              .withDescription(
                  "another process, of node " + identity.getId() + ", has that address")
              .asException());
      return;
    }
    try {
      response.onNext(work.get());
      response.onCompleted();
    } catch (IllegalArgumentException e) {
      response.onError(Status.INVALID_ARGUMENT.withDescription(e.getMessage()).asException());
    }
  }
}
