package dev.yonder.journal;

import dev.yonder.journal.api.AdministrationService;
import dev.yonder.journal.api.JournalService;
import dev.yonder.journal.file.Disk;
import dev.yonder.journal.file.FileStore;
import dev.yonder.journal.s3.S3Settings;
import dev.yonder.journal.s3.S3Store;
import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.Space;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalWire;
import dev.yonder.protocol.service.ReadyFile;
import io.grpc.BindableService;
import io.grpc.netty.NettyServerBuilder;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Map;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.grpc.server.ServerBuilderCustomizer;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;
import org.springframework.util.ClassUtils;

/** Makes the service's parts from its settings. */
@Configuration(proxyBeanMethods = false)
final class JournalConfiguration {
  /** Wide enough that a chunk is sent without waiting for the receiver. */
  private static final int WINDOW_BYTES = 16 << 20;

  @Bean
  Space space(JournalProperties properties, MeterRegistry meters) {
    Space space = new Space(properties.limitBytes());
    Gauge.builder("yonder.journal.stored.bytes", space::usedBytes).register(meters);
    return space;
  }

  @Bean
  JournalStore store(JournalProperties properties, Space space)
      throws IOException, JournalException {
    S3Settings s3 = properties.s3();
    if (s3 == null) {
      Path folder = Path.of(properties.dataDir());
      return FileStore.open(
          Disk.open(folder, properties.sync(), properties.keepFreeBytes(), space),
          InstantSource.system());
    }
    if (!ClassUtils.isPresent("software.amazon.awssdk.services.s3.S3Client", null)) {
      throw new IllegalStateException(
          "this installation has no S3 client; use data-dir, or build from the sources");
    }
    return S3Store.open(s3, space, InstantSource.system());
  }

  @Bean
  BindableService journals(JournalProperties properties, JournalStore store, MeterRegistry meters) {
    return new JournalService(store, properties.token(), meters);
  }

  @Bean
  BindableService administration(
      JournalProperties properties, JournalStore store, MeterRegistry meters) {
    return new AdministrationService(store, properties.token(), meters);
  }

  @Bean
  ServerBuilderCustomizer<NettyServerBuilder> largeMessages() {
    return server ->
        server.maxInboundMessageSize(JournalWire.MAX_MESSAGE_BYTES).flowControlWindow(WINDOW_BYTES);
  }

  @Bean
  ApplicationRunner readyFile(
      JournalProperties properties, GrpcServerLifecycle grpcServer, Environment environment) {
    return _ -> {
      if (!properties.readyFile().isEmpty()) {
        ReadyFile.write(
            Path.of(properties.readyFile()),
            Map.of(
                "grpc.port", grpcServer.getPort(),
                "http.port", environment.getRequiredProperty("local.server.port")));
      }
    };
  }
}
