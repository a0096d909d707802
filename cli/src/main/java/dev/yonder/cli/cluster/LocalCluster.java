package dev.yonder.cli.cluster;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.LocalGpu;
import dev.yonder.cli.common.Messages;
import dev.yonder.sdk.ServerAddress;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A gateway, its journal and its nodes, as processes on this machine's loopback address, with
 * tokens made for the occasion. It stops when it is closed or this JVM ends. Any thread may close
 * it.
 */
public final class LocalCluster implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final Duration START_LIMIT = Duration.ofMinutes(5);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(20);
  private static final SecureRandom RANDOM = new SecureRandom();

  /** How a program reaches the cluster. */
  public record Access(ServerAddress server, String url, String token) {
    public Map<String, String> variables() {
      return Map.of("YONDER_SERVER", server.toString(), "YONDER_URL", url, "YONDER_TOKEN", token);
    }
  }

  private final Installation installation;
  private final ClusterFolder folder;
  private final String token = newToken();
  private final String nodeToken = newToken();
  private final List<ServiceProcess> nodes = new ArrayList<>();
  private @Nullable ServiceProcess gateway;
  private @Nullable ServiceProcess journal;
  private volatile boolean closed;

  /** With no folder, it uses a temporary one. */
  public LocalCluster(Installation installation, @Nullable Path folder) throws IOException {
    this.installation = installation;
    this.folder = ClusterFolder.open(folder);
    Runtime.getRuntime().addShutdownHook(new Thread(this::close, "stop-cluster"));
  }

  /** Starts every service at once, and returns when a program could be served. */
  public Access start(int nodeCount, boolean simulate, boolean journaled)
      throws IOException, InterruptedException {
    if (simulate) {
      Messages.say("using the GPU simulator, not a real GPU");
    } else if (!LocalGpu.isPresent()) {
      throw new CommandFailure(
          "this machine has no NVIDIA GPU; use another machine's cluster, or pass --simulate");
    }
    int grpcPort = freePort(0);
    Map<String, Object> gatewaySettings = new HashMap<>();
    gatewaySettings.putAll(
        Map.of("call-port", 0, "grpc-port", grpcPort, "data-dir", folder.resolve("gateway")));
    if (journaled) {
      int journalPort = freePort(grpcPort);
      startJournal(journalPort);
      gatewaySettings.put("journal", LOOPBACK + ":" + journalPort);
    }
    ServiceProcess started = startGateway(gatewaySettings);
    for (int number = 1; number <= nodeCount; number++) {
      startNode("node-" + number, grpcPort, simulate);
    }
    awaitReady();
    Properties ports = started.readyProperties();
    return new Access(
        ServerAddress.parse(LOOPBACK + ":" + ports.getProperty("call.port")),
        "http://" + LOOPBACK + ":" + ports.getProperty("http.port"),
        token);
  }

  /** Writes the variables as a shell script, and returns its path. */
  synchronized Path publish(Access access) throws IOException {
    checkOpen();
    folder.writeEnvironment(access.variables());
    return folder.environmentFile();
  }

  /** Reports each service that ends unasked, and returns when none is left. */
  void watch() {
    all(services().stream().map(service -> service.onExit().thenAccept(this::report)).toList());
  }

  /** Nodes stop first, so that they can tell the gateway, and the journal that both use last. */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    all(nodes.stream().map(ServiceProcess::stop).toList());
    if (gateway != null) {
      gateway.stop().join();
    }
    if (journal != null) {
      journal.stop().join();
    }
    try {
      folder.close();
    } catch (IOException e) {
      Messages.say("could not clean the cluster's folder: " + e);
    }
  }

  private synchronized ServiceProcess startGateway(Map<String, ?> settings) throws IOException {
    gateway =
        startService(
            Service.GATEWAY,
            "gateway",
            settings,
            Map.of("YONDER_GATEWAY_TOKEN", token, "YONDER_GATEWAY_NODETOKEN", nodeToken));
    return gateway;
  }

  /** It does not sync, since a crash of this machine ends its clients too. */
  private synchronized void startJournal(int grpcPort) throws IOException {
    journal =
        startService(
            Service.JOURNAL,
            "journal",
            Map.of("grpc-port", grpcPort, "data-dir", folder.resolve("journal"), "sync", false),
            Map.of("YONDER_JOURNAL_TOKEN", nodeToken));
  }

  private synchronized void startNode(String id, int gatewayPort, boolean simulate)
      throws IOException {
    Map<String, Object> settings = new HashMap<>(Map.of("data-port", 0, "grpc-port", 0));
    settings.put("id", id);
    settings.put("advertise-host", LOOPBACK);
    settings.put("gateway", LOOPBACK + ":" + gatewayPort);
    settings.put("simulate", simulate);
    settings.put("module-cache-dir", folder.resolve("modules").resolve(id));
    settings.put("drain-timeout", "3s"); // When the whole cluster stops, there is nowhere to go.
    nodes.add(startService(Service.NODE, id, settings, Map.of("YONDER_NODE_TOKEN", nodeToken)));
  }

  private ServiceProcess startService(
      Service service, String name, Map<String, ?> ownSettings, Map<String, String> secrets)
      throws IOException {
    checkOpen();
    Path readyFile = folder.resolve(name + ".ready");
    Map<String, Object> settings = new HashMap<>(ownSettings);
    settings.putAll(Map.of("bind", LOOPBACK, "http-port", 0, "ready-file", readyFile));
    Map<String, String> environment = installation.withoutClientLibraries(System.getenv());
    environment.keySet().removeIf(variable -> variable.matches("YONDER_.*TOKEN(_?FILE)?"));
    environment.putAll(secrets);
    List<String> jvmFlags = new ArrayList<>(Service.QUICK_START);
    // Tomcat would otherwise leave a folder in /tmp at every start.
    jvmFlags.add("-Dserver.tomcat.basedir=" + folder.resolve("tomcat").resolve(name));
    return ServiceProcess.start(
        name,
        service.command(installation, jvmFlags, settings),
        environment,
        folder.resolve(name + ".log"),
        readyFile);
  }

  private void awaitReady() throws IOException, InterruptedException {
    long startNs = System.nanoTime();
    for (ServiceProcess late = firstUnready(); late != null; late = firstUnready()) {
      if (System.nanoTime() - startNs > START_LIMIT.toNanos()) {
        throw late.failure("was not ready after " + START_LIMIT.toMinutes() + " minutes");
      }
      Thread.sleep(POLL_INTERVAL);
    }
  }

  /** Asks every service, so that the death of any is noticed at once. */
  private synchronized @Nullable ServiceProcess firstUnready() throws IOException {
    checkOpen();
    ServiceProcess first = null;
    for (ServiceProcess service : services()) {
      if (!service.isReady() && first == null) {
        first = service;
      }
    }
    return first;
  }

  private synchronized List<ServiceProcess> services() {
    List<ServiceProcess> services = new ArrayList<>(nodes);
    if (journal != null) {
      services.addFirst(journal);
    }
    if (gateway != null) {
      services.addFirst(gateway);
    }
    return services;
  }

  private void report(String exit) {
    if (!closed) {
      Messages.say(exit);
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new CommandFailure("stopped before the cluster was ready");
    }
  }

  private static void all(List<CompletableFuture<Void>> futures) {
    futures.forEach(CompletableFuture::join);
  }

  /**
   * The services start together, so the ports by which they find each other are chosen here, below
   * the range that Linux hands out, where nothing that asks for any free port can take it
   * meanwhile.
   */
  private static int freePort(int chosenAlready) throws IOException {
    InetAddress loopback = InetAddress.ofLiteral(LOOPBACK);
    for (int attempt = 1; ; attempt++) {
      try (ServerSocket socket = new ServerSocket(RANDOM.nextInt(20000, 30000), 1, loopback)) {
        if (socket.getLocalPort() != chosenAlready) {
          return socket.getLocalPort();
        }
      } catch (BindException taken) {
        if (attempt >= 100) {
          throw taken;
        }
      }
    }
  }

  private static String newToken() {
    byte[] bytes = new byte[24];
    RANDOM.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }
}
