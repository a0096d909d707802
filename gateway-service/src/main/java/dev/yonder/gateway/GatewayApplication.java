package dev.yonder.gateway;

import dev.yonder.protocol.service.Failures;
import dev.yonder.service.FrameworkConfiguration;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;

/** The gateway's entry point. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableConfigurationProperties(GatewayProperties.class)
@Import({GatewayConfiguration.class, FrameworkConfiguration.class})
@ImportAutoConfiguration(GrpcClientAutoConfiguration.class)
public final class GatewayApplication {
  private GatewayApplication() {}

  public static void main(String[] arguments) {
    try {
      start(arguments);
    } catch (RuntimeException e) {
      System.err.println("yonder gateway: " + Failures.describe(e));
      System.exit(1);
    }
  }

  /** Returns once the gateway can serve. */
  static ConfigurableApplicationContext start(String... arguments) {
    return new SpringApplicationBuilder(GatewayApplication.class)
        .properties("spring.config.name=yonder-gateway")
        .run(arguments);
  }
}
