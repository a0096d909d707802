package dev.yonder.gateway;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.AdmitResponse;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.PingResponse;
import io.grpc.Server;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;

/** A node that admits every client. */
final class FakeNode extends NodeControlGrpc.NodeControlImplBase {
  static Server serve(String token) throws IOException {
    return NettyServerBuilder.forAddress(new InetSocketAddress(RunningGateway.HOST, 0))
        .addService(new FakeNode())
        .intercept(BearerTokens.requiring(token, "wrong token"))
        .build()
        .start();
  }

  @Override
  public void ping(NodeIdentity request, StreamObserver<PingResponse> response) {
    response.onNext(PingResponse.getDefaultInstance());
    response.onCompleted();
  }

  @Override
  public void admit(AdmitRequest request, StreamObserver<AdmitResponse> response) {
    response.onNext(AdmitResponse.newBuilder().setAdmission(1).build());
    response.onCompleted();
  }
}
