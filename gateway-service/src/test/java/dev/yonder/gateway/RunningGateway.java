package dev.yonder.gateway;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.AdministrationGrpc;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** The whole gateway in this process, on free ports, and a client for each of them. */
final class RunningGateway implements AutoCloseable {
  static final String HOST = "127.0.0.1";

  private final Properties ready = new Properties();
  private final ConfigurableApplicationContext application;
  private final ManagedChannel channel;
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  RunningGateway(Path folder, String token, String nodeToken) throws IOException {
    application =
        GatewayApplication.start(
            "--yonder.gateway.call-port=0",
            "--yonder.gateway.grpc-port=0",
            "--yonder.gateway.http-port=0",
            "--yonder.gateway.node-timeout=1h",
            "--yonder.gateway.token=" + token,
            "--yonder.gateway.node-token=" + nodeToken,
            "--yonder.gateway.data-dir=" + folder.resolve("data"),
            "--yonder.gateway.ready-file=" + folder.resolve("ready"));
    try (InputStream input = Files.newInputStream(folder.resolve("ready"))) {
      ready.load(input);
    }
    channel = ManagedChannelBuilder.forAddress(HOST, port("grpc.port")).usePlaintext().build();
  }

  int port(String name) {
    return Integer.parseInt(ready.getProperty(name));
  }

  ClusterGrpc.ClusterBlockingStub cluster(String token) {
    return ClusterGrpc.newBlockingStub(channel).withInterceptors(BearerTokens.presenting(token));
  }

  NodeRegistryGrpc.NodeRegistryBlockingStub registry(String token) {
    return NodeRegistryGrpc.newBlockingStub(channel)
        .withInterceptors(BearerTokens.presenting(token));
  }

  AdministrationGrpc.AdministrationBlockingStub administration(String token) {
    return AdministrationGrpc.newBlockingStub(channel)
        .withInterceptors(BearerTokens.presenting(token));
  }

  /** Every method that the gRPC port serves. */
  List<MethodDescriptor<?, ?>> methods() {
    return application.getBeansOfType(BindableService.class).values().stream()
        .flatMap(service -> service.bindService().getServiceDescriptor().getMethods().stream())
        .toList();
  }

  /** Every route of a controller, as "METHOD PATH". */
  List<String> routes() {
    return application
        .getBean("requestMappingHandlerMapping", RequestMappingHandlerMapping.class)
        .getHandlerMethods()
        .keySet()
        .stream()
        .flatMap(
            route ->
                route.getPatternValues().stream()
                    .map(
                        path ->
                            route.getMethodsCondition().getMethods().iterator().next()
                                + " "
                                + path))
        .toList();
  }

  /** Calls any method with these bytes, and with no token if that is empty. */
  <Q, A> Status.Code call(MethodDescriptor<Q, A> method, String token, byte[] request) {
    Channel sender =
        token.isEmpty()
            ? channel
            : ClientInterceptors.intercept(channel, BearerTokens.presenting(token));
    try {
      ClientCalls.blockingUnaryCall(
          sender,
          method,
          CallOptions.DEFAULT,
          method.parseRequest(new ByteArrayInputStream(request)));
      return Status.Code.OK;
    } catch (StatusRuntimeException e) {
      return e.getStatus().getCode();
    }
  }

  Message ask(Message request) throws IOException {
    try (Socket socket = new Socket(HOST, port("call.port"))) {
      socket.getOutputStream().write(request.encode());
      return Message.read(socket.getInputStream());
    }
  }

  HttpResponse<String> get(String path, String token) throws IOException, InterruptedException {
    return send("GET " + path, token, "");
  }

  /** With no token if that is empty. */
  HttpResponse<String> send(String route, String token, String json)
      throws IOException, InterruptedException {
    String[] parts = route.split(" ", 2);
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://" + HOST + ":" + port("http.port") + parts[1]))
            .method(parts[0], HttpRequest.BodyPublishers.ofString(json))
            .header("Content-Type", "application/json");
    if (!token.isEmpty()) {
      request.header("Authorization", "Bearer " + token);
    }
    return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  @Override
  public void close() {
    http.shutdownNow();
    channel.shutdownNow();
    application.close();
  }
}
