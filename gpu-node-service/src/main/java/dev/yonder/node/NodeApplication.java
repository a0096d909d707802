package dev.yonder.node;

import dev.yonder.protocol.service.Failures;
import dev.yonder.service.FrameworkConfiguration;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;

/** The node service's entry point. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableConfigurationProperties(NodeProperties.class)
@Import({NodeConfiguration.class, FrameworkConfiguration.class})
@ImportAutoConfiguration(GrpcClientAutoConfiguration.class)
public final class NodeApplication {
  private NodeApplication() {}

  public static void main(String[] arguments) {
    String reason;
    try {
      reason = start(arguments).getBean(NodeLifecycle.class).awaitDismissal();
    } catch (RuntimeException e) {
      reason = Failures.describe(e);
    }
    System.err.println("yonder node: " + reason);
    System.exit(1);
  }

  /** Returns once the first workers are warm. The node may not have registered yet. */
  static ConfigurableApplicationContext start(String... arguments) {
    return new SpringApplicationBuilder(NodeApplication.class)
        .properties("spring.config.name=yonder-node")
        .run(arguments);
  }
}
