package dev.yonder.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.Empty;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerTransportFilter;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ConnectionLimitTest {
  private final Semaphore ended = new Semaphore(0);
  private final List<ManagedChannel> channels = new ArrayList<>();

  @AutoClose("shutdownNow")
  private final Server server =
      NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
          .addTransportFilter(new ConnectionLimit(1))
          .addTransportFilter(
              new ServerTransportFilter() {
                @Override
                public void transportTerminated(Attributes transport) {
                  ended.release();
                }
              })
          .build()
          .start();

  ConnectionLimitTest() throws IOException {}

  @AfterEach
  void closeChannels() {
    channels.forEach(ManagedChannel::shutdownNow);
  }

  @Test
  void aConnectionPastTheLimitIsRefusedUntilAnotherEnds() throws InterruptedException {
    assertThat(callOnANewConnection().getCode()).isEqualTo(Status.Code.UNIMPLEMENTED);
    assertThat(callOnANewConnection().getDescription())
        .contains("1 connections, which is the limit");

    closeChannels();
    ended.acquire(2);

    assertThat(callOnANewConnection().getCode()).isEqualTo(Status.Code.UNIMPLEMENTED);
  }

  private Status callOnANewConnection() {
    channels.add(
        ManagedChannelBuilder.forAddress("127.0.0.1", server.getPort())
            .usePlaintext()
            .disableRetry()
            .build());
    var empty = ProtoUtils.marshaller(Empty.getDefaultInstance());
    var method =
        MethodDescriptor.newBuilder(empty, empty)
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("no.Such/Method")
            .build();
    return Status.fromThrowable(
        catchThrowable(
            () ->
                ClientCalls.blockingUnaryCall(
                    channels.getLast(), method, CallOptions.DEFAULT, Empty.getDefaultInstance())));
  }
}
