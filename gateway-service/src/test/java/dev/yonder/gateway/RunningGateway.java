package dev.yonder.gateway;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.springframework.context.ConfigurableApplicationContext;

/** The whole gateway in this process, on free ports, and a client for each of them. */
final class RunningGateway implements AutoCloseable {
  static final String HOST = "127.0.0.1";

  private final Properties ready = new Properties();
  private final ConfigurableApplicationContext application;
  private final ManagedChannel channel;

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

  Message ask(Message request) throws IOException {
    try (Socket socket = new Socket(HOST, port("call.port"))) {
      socket.getOutputStream().write(request.encode());
      return Message.read(socket.getInputStream());
    }
  }

  HttpResponse<String> get(String path, String token) throws IOException, InterruptedException {
    URI uri = URI.create("http://" + HOST + ":" + port("http.port") + path);
    try (HttpClient client = HttpClient.newHttpClient()) {
      return client.send(
          HttpRequest.newBuilder(uri).header("Authorization", "Bearer " + token).build(),
          HttpResponse.BodyHandlers.ofString());
    }
  }

  @Override
  public void close() {
    channel.shutdownNow();
    application.close();
  }
}
