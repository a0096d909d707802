package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A gateway, a journal and two simulated nodes, started one by one so that each can restart. */
final class BreakableCluster implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private static final AtomicInteger LAST_PORT =
      new AtomicInteger(ThreadLocalRandom.current().nextInt(15000, 19000));

  private static @Nullable BreakableCluster shared;

  final Path folder = Checkout.newFolder("breakable");
  final int callPort;
  final Service gateway;
  final Service journal;
  final Operator operator;
  final List<Service> nodes = new ArrayList<>();

  private final String token = UUID.randomUUID().toString();
  private final int httpPort;
  private final Path fullDisk = folder.resolve("disk-is-full");

  BreakableCluster(int checkpointSeconds) throws IOException {
    String nodeToken = UUID.randomUUID().toString();
    callPort = freePort();
    httpPort = freePort();
    int gatewayPort = freePort();
    int journalPort = freePort();
    gateway =
        new Service(
            folder,
            "gateway",
            Map.of("YONDER_GATEWAY_TOKEN", token, "YONDER_GATEWAY_NODETOKEN", nodeToken),
            "gateway",
            "--call-port=" + callPort,
            "--grpc-port=" + gatewayPort,
            "--http-port=" + httpPort,
            "--data-dir=" + folder.resolve("gateway"),
            "--journal=" + LOOPBACK + ":" + journalPort);
    journal =
        new Service(
            folder,
            "journal",
            Map.of(
                "YONDER_JOURNAL_TOKEN",
                nodeToken,
                "LD_PRELOAD",
                Programs.preload("full_disk.cpp").toString(),
                "FULL_DISK_FOLDER",
                folder.toRealPath().resolve("journal").toString(),
                "FULL_DISK_FLAG",
                fullDisk.toString()),
            "journal",
            "--grpc-port=" + journalPort,
            "--http-port=0",
            "--data-dir=" + folder.resolve("journal"));
    for (String id : List.of("node-1", "node-2")) {
      nodes.add(
          new Service(
              folder,
              id,
              Map.of("YONDER_NODE_TOKEN", nodeToken),
              "node",
              "--simulate",
              "--id=" + id,
              "--gateway=" + LOOPBACK + ":" + gatewayPort,
              "--data-port=" + freePort(),
              "--grpc-port=" + freePort(),
              "--http-port=0",
              "--yonder.node.checkpoint-seconds=" + checkpointSeconds));
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    for (Service service : services()) {
      service.start();
    }
    services().forEach(Service::awaitReady);
    operator = new Operator(LOOPBACK + ":" + callPort, token);
  }

  /**
   * One that takes checkpoints only when asked, and that each test mends. Returns when it is idle.
   */
  static synchronized BreakableCluster shared() {
    try {
      if (shared == null) {
        shared = new BreakableCluster(/* checkpointSeconds= */ 600);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    shared.awaitNoLeases();
    shared.awaitNodes();
    return shared;
  }

  Command program(Object... words) {
    return Command.of(words)
        .with(variables())
        .with("LD_LIBRARY_PATH", Checkout.LIBRARIES)
        .with("YONDER_SIMULATE", 1);
  }

  Result yonder(Object... arguments) {
    return Checkout.yonder(arguments).with(variables()).run();
  }

  /** The journal's files can grow by only this much more, and then its writes get ENOSPC. */
  void fillDisk(int roomBytes) throws IOException {
    Files.write(fullDisk, new byte[roomBytes]);
  }

  void freeDisk() throws IOException {
    Files.delete(fullDisk);
  }

  Service node(String id) {
    return nodes.stream().filter(node -> node.name().equals(id)).findFirst().orElseThrow();
  }

  List<JsonNode> leases() {
    return list("leases");
  }

  void awaitNodes() {
    Waits.eventually()
        .untilAsserted(
            () ->
                assertThat(list("nodes"))
                    .extracting(node -> node.get("state").asString())
                    .containsExactly("ready", "ready"));
  }

  void awaitNoLeases() {
    Waits.eventually().untilAsserted(() -> assertThat(leases()).isEmpty());
  }

  @Override
  public void close() {
    services().forEach(Service::kill);
  }

  private List<Service> services() {
    List<Service> services = new ArrayList<>(nodes);
    services.addAll(List.of(gateway, journal));
    return services;
  }

  private Map<String, String> variables() {
    return Map.of("YONDER_SERVER", LOOPBACK + ":" + callPort, "YONDER_TOKEN", token);
  }

  private List<JsonNode> list(String what) {
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create("http://%s:%d/api/v1/%s".formatted(LOOPBACK, httpPort, what)))
            .header("Authorization", "Bearer " + token)
            .timeout(Waits.PATIENCE)
            .build();
    HttpResponse<String> response =
        HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    return JsonMapper.shared().readTree(response.body()).valueStream().toList();
  }

  /** Below the range that Linux hands out, so that nothing takes it while its service is away. */
  private static int freePort() throws IOException {
    while (true) {
      try (ServerSocket socket =
          new ServerSocket(LAST_PORT.incrementAndGet(), 1, InetAddress.ofLiteral(LOOPBACK))) {
        return socket.getLocalPort();
      } catch (BindException _) {
        // The next may be free.
      }
    }
  }
}
