package dev.yonder.gateway;

import dev.yonder.gateway.call.CallPort;
import dev.yonder.gateway.call.CallRequests;
import dev.yonder.gateway.call.Relay;
import dev.yonder.gateway.lease.Background;
import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.ClientStore;
import dev.yonder.gateway.lease.JournalCleaner;
import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.lease.Placement;
import dev.yonder.gateway.lease.Recovery;
import dev.yonder.gateway.lease.Samples;
import dev.yonder.gateway.liveness.Keeper;
import dev.yonder.gateway.liveness.NodeTracker;
import dev.yonder.gateway.liveness.Sweeper;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.protocol.journal.JournalAdmin;
import dev.yonder.protocol.service.ReadyFile;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.core.env.Environment;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** Serves the call port once the other ports are known, and says that the gateway is ready. */
final class GatewayLifecycle implements ApplicationRunner, AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(GatewayLifecycle.class);

  private final GatewayProperties properties;
  private final Authenticator authenticator;
  private final Audit audit;
  private final Placement placement;
  private final Recovery recovery;
  private final Cancellations cancellations;
  private final Samples samples;
  private final Sweeper sweeper;
  private final Keeper keeper;
  private final ClientStore clients;
  private final GrpcServerLifecycle grpcServer;
  private final Environment environment;
  private final Relay relay;
  private final CallPort callPort;
  private @Nullable JournalAdmin journal;
  private @Nullable JournalCleaner cleaner;

  GatewayLifecycle(
      GatewayProperties properties,
      Authenticator authenticator,
      Audit audit,
      Leases leases,
      Placement placement,
      Recovery recovery,
      Cancellations cancellations,
      Samples samples,
      Sweeper sweeper,
      Keeper keeper,
      NodeTracker tracker,
      Background background,
      ClientStore clients,
      GrpcServerLifecycle grpcServer,
      Environment environment,
      MeterRegistry meters)
      throws IOException {
    this.properties = properties;
    this.authenticator = authenticator;
    this.audit = audit;
    this.placement = placement;
    this.recovery = recovery;
    this.cancellations = cancellations;
    this.samples = samples;
    this.sweeper = sweeper;
    this.keeper = keeper;
    this.clients = clients;
    this.grpcServer = grpcServer;
    this.environment = environment;
    this.relay = new Relay(leases, meters);
    this.callPort =
        CallPort.open(
            new InetSocketAddress(properties.bind(), properties.callPort()),
            CallPort.HANDSHAKE_TIMEOUT,
            CallPort.MOST_HANDSHAKES,
            meters);
    tracker.greetKnownNodes(background);
  }

  @Override
  public void run(ApplicationArguments arguments) throws IOException {
    int grpcPort = grpcServer.getPort();
    int httpPort = Integer.parseInt(environment.getRequiredProperty("local.server.port"));
    sweeper.start();
    keeper.start();
    if (!properties.journal().isEmpty()) {
      journal = JournalAdmin.connect(properties.journal(), properties.nodeToken());
      cleaner = new JournalCleaner(clients, journal::delete);
      cleaner.start();
    }
    recovery.beginServing();
    callPort.serve(
        new CallRequests(
            authenticator, audit, placement, recovery, cancellations, samples, grpcPort, httpPort),
        relay);
    log.info(
        "ready on {}: calls {}, gRPC {}, HTTP {}",
        properties.bind().getHostAddress(),
        callPort.port(),
        grpcPort,
        httpPort);
    if (!properties.readyFile().isEmpty()) {
      ReadyFile.write(
          Path.of(properties.readyFile()),
          Map.of("call.port", callPort.port(), "grpc.port", grpcPort, "http.port", httpPort));
    }
  }

  @Override
  public void close() throws IOException {
    callPort.close();
    if (cleaner != null) {
      cleaner.close();
    }
    if (journal != null) {
      journal.close();
    }
  }
}
