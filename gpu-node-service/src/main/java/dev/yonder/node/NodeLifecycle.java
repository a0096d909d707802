package dev.yonder.node;

import dev.yonder.mps.pool.WorkerUnavailableException;
import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.DataPort;
import dev.yonder.node.client.GpuPools;
import dev.yonder.node.gateway.GatewayLink;
import dev.yonder.node.gateway.GrpcRegistry;
import dev.yonder.node.health.HealthWatch;
import dev.yonder.protocol.service.ReadyFile;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.ManagedChannel;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.env.Environment;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** Joins the cluster once the node can serve, and leaves it once the workers have gone. */
final class NodeLifecycle implements ApplicationRunner, ApplicationListener<ContextClosedEvent> {
  private final NodeProperties properties;
  private final NodeIdentity identity;
  private final GpuPools pools;
  private final DataPort dataPort;
  private final GrpcServerLifecycle grpcServer;
  private final Environment environment;
  private final GatewayLink link;
  private final CompletableFuture<String> dismissal = new CompletableFuture<>();

  NodeLifecycle(
      NodeProperties properties,
      NodeIdentity identity,
      GpuPools pools,
      ClientTable clients,
      DataPort dataPort,
      HealthWatch health,
      GrpcServerLifecycle grpcServer,
      ManagedChannel gateway,
      Environment environment,
      MeterRegistry meters) {
    this.properties = properties;
    this.identity = identity;
    this.pools = pools;
    this.dataPort = dataPort;
    this.grpcServer = grpcServer;
    this.environment = environment;
    this.link =
        new GatewayLink(
            new GrpcRegistry(gateway, properties.token()), clients, health::problems, meters);
  }

  @Override
  public void run(ApplicationArguments arguments) throws InterruptedException {
    try {
      pools.awaitWarm();
    } catch (WorkerUnavailableException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
    RegisterRequest offer =
        RegisterRequest.newBuilder()
            .setReport(NodeReport.newBuilder().setNode(identity))
            .setPid(ProcessHandle.current().pid())
            .setHost(properties.advertiseHost())
            .setDataPort(dataPort.port())
            .setGrpcPort(grpcServer.getPort())
            .setLabels(properties.labels())
            .addAllGpus(pools.gpus())
            .build();
    link.start(offer, this::writeReadyFile, dismissal::complete);
  }

  /** Blocks until the node can no longer be part of the cluster, and returns the reason. */
  String awaitDismissal() {
    return dismissal.join();
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    link.retire(identity, properties.drainTimeout());
    dataPort.close();
    pools.close();
    link.close();
  }

  private void writeReadyFile() {
    if (properties.readyFile().isEmpty()) {
      return;
    }
    try {
      ReadyFile.write(
          Path.of(properties.readyFile()),
          Map.of(
              "id", identity.getId(),
              "data.port", dataPort.port(),
              "grpc.port", grpcServer.getPort(),
              "http.port", environment.getRequiredProperty("local.server.port")));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write the ready file", e);
    }
  }
}
