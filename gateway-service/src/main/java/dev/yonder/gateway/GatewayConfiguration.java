package dev.yonder.gateway;

import dev.yonder.gateway.api.ApiConfiguration;
import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.lease.Admissions;
import dev.yonder.gateway.lease.Background;
import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.ClientStore;
import dev.yonder.gateway.lease.Cordons;
import dev.yonder.gateway.lease.IdleTimeout;
import dev.yonder.gateway.lease.JournalAccess;
import dev.yonder.gateway.lease.LeaseMetrics;
import dev.yonder.gateway.lease.LeaseStore;
import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.lease.Moves;
import dev.yonder.gateway.lease.Orders;
import dev.yonder.gateway.lease.Placement;
import dev.yonder.gateway.lease.Preemptions;
import dev.yonder.gateway.lease.Recovery;
import dev.yonder.gateway.lease.Reservations;
import dev.yonder.gateway.lease.Samples;
import dev.yonder.gateway.lease.Scheduler;
import dev.yonder.gateway.lease.Sleeper;
import dev.yonder.gateway.lease.StandbyStore;
import dev.yonder.gateway.lease.Standbys;
import dev.yonder.gateway.lease.Suspensions;
import dev.yonder.gateway.lease.Tally;
import dev.yonder.gateway.lease.WaiterStore;
import dev.yonder.gateway.liveness.Keeper;
import dev.yonder.gateway.liveness.NodeRegistryService;
import dev.yonder.gateway.liveness.NodeTracker;
import dev.yonder.gateway.liveness.Sweeper;
import dev.yonder.gateway.node.GrpcNodeCaller;
import dev.yonder.gateway.node.NodeMetrics;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.service.BearerTokens;
import io.grpc.ServerInterceptor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.grpc.client.GrpcChannelFactory;

/** Makes the gateway's parts from its settings. */
@Configuration(proxyBeanMethods = false)
@Import({
  Admissions.class,
  ApiConfiguration.class,
  Audit.class,
  Cancellations.class,
  ClientStore.class,
  Cordons.class,
  GatewayLifecycle.class,
  Keeper.class,
  LeaseMetrics.class,
  LeaseStore.class,
  Leases.class,
  Moves.class,
  NodeMetrics.class,
  NodeRegistryService.class,
  NodeStore.class,
  NodeTracker.class,
  Orders.class,
  Placement.class,
  Preemptions.class,
  Recovery.class,
  Reservations.class,
  Samples.class,
  Scheduler.class,
  StandbyStore.class,
  Standbys.class,
  Suspensions.class,
  Tally.class,
  Tenants.class,
  WaiterStore.class,
})
final class GatewayConfiguration {
  @Bean
  InstantSource clock() {
    return InstantSource.system();
  }

  @Bean
  Sleeper sleeper() {
    return Thread::sleep;
  }

  @Bean
  Background background() {
    return Background.virtualThreads();
  }

  @Bean
  IdleTimeout idleTimeout(GatewayProperties properties) {
    return new IdleTimeout(properties.idleTimeout());
  }

  @Bean
  Database database(GatewayProperties properties) throws IOException {
    return Database.inFolder(Path.of(properties.dataDir()));
  }

  @Bean
  Tokens tokens(GatewayProperties properties, Database database, InstantSource clock) {
    Tokens tokens = new Tokens(database, clock);
    tokens.configure(properties.token());
    return tokens;
  }

  @Bean
  Authenticator authenticator(GatewayProperties properties, Tokens tokens, InstantSource clock) {
    return new Authenticator(tokens, clock, properties.requestsPerSecond());
  }

  @Bean
  GrpcNodeCaller nodeCaller(GatewayProperties properties, GrpcChannelFactory channels) {
    return new GrpcNodeCaller(channels, properties.nodeToken());
  }

  @Bean
  ServerInterceptor nodeTokenCheck(GatewayProperties properties) {
    return BearerTokens.requiring(
        properties.nodeToken(), "wrong node token; YONDER_NODE_TOKEN must be the gateway's");
  }

  @Bean
  JournalAccess journalAccess(GatewayProperties properties) {
    return new JournalAccess(properties.journal(), properties.nodeToken());
  }

  @Bean
  Sweeper sweeper(
      GatewayProperties properties,
      NodeStore nodes,
      Leases leases,
      Audit audit,
      InstantSource clock) {
    return new Sweeper(nodes, leases, audit, clock, properties.nodeTimeout());
  }
}
