package dev.yonder.journal;

import dev.yonder.protocol.service.Failures;
import dev.yonder.service.FrameworkConfiguration;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;

/** The journal service's entry point. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableConfigurationProperties(JournalProperties.class)
@Import({JournalConfiguration.class, FrameworkConfiguration.class})
public final class JournalApplication {
  private JournalApplication() {}

  public static void main(String[] arguments) {
    try {
      start(arguments);
    } catch (RuntimeException e) {
      System.err.println("yonder journal: " + Failures.describe(e));
      System.exit(1);
    }
  }

  static ConfigurableApplicationContext start(String... arguments) {
    return new SpringApplicationBuilder(JournalApplication.class)
        .properties("spring.config.name=yonder-journal")
        .run(arguments);
  }
}
