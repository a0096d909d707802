package dev.yonder.node;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.process.WorkerCommand;
import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.DataPort;
import dev.yonder.node.client.GpuPools;
import dev.yonder.node.client.WorkerKeys;
import dev.yonder.node.gateway.NodeControlService;
import dev.yonder.node.health.HealthWatch;
import dev.yonder.node.inventory.CudaInventory;
import dev.yonder.node.inventory.SimulatedInventory;
import dev.yonder.node.sample.Sampler;
import dev.yonder.protocol.control.ClientListener;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.NodeIdentity;
import io.grpc.ManagedChannel;
import io.grpc.ServerInterceptor;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.server.GlobalServerInterceptor;

/** Makes the node's parts from its settings. */
@Configuration(proxyBeanMethods = false)
@Import({NodeLifecycle.class, NodeControlService.class, Sampler.class})
final class NodeConfiguration {
  @Bean
  NodeIdentity identity(NodeProperties properties) {
    return NodeIdentity.newBuilder()
        .setId(properties.id())
        .setIncarnation(Secrets.random(8))
        .build();
  }

  @Bean
  GpuPools pools(NodeProperties properties, MeterRegistry meters) {
    return GpuPools.start(
        properties.simulate() ? SimulatedInventory.find() : CudaInventory.find(),
        WorkerCommand.java(
            properties.workerJvmOptions(),
            properties.workerClassPath(),
            properties.workerMainClass()),
        meters);
  }

  @Bean
  ClientTable clients(NodeProperties properties, GpuPools pools, MeterRegistry meters) {
    return new ClientTable(pools.byUuid(), Timers.system(), properties.attachTimeout(), meters);
  }

  @Bean
  HealthWatch health(GpuPools pools, ClientTable clients) {
    return HealthWatch.of(pools, clients).start();
  }

  @Bean
  WorkerKeys workerKeys(NodeProperties properties) {
    return new WorkerKeys(
        properties.checkpointSeconds(),
        Path.of(properties.moduleCacheDir()).toAbsolutePath(),
        properties.moduleCacheSize().toBytes());
  }

  @Bean
  DataPort dataPort(
      NodeProperties properties, ClientTable clients, WorkerKeys keys, MeterRegistry meters)
      throws IOException {
    return DataPort.serve(
        ClientListener.open(properties.bind(), properties.dataPort()), clients, keys, meters);
  }

  @Bean
  @GlobalServerInterceptor
  ServerInterceptor nodeTokenCheck(NodeProperties properties) {
    return BearerTokens.requiring(properties.token(), "the node does not know that node token");
  }

  @Bean
  ManagedChannel gatewayChannel(NodeProperties properties, GrpcChannelFactory channels) {
    return channels.createChannel("dns:///" + properties.gateway());
  }
}
