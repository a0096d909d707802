package dev.yonder.cli.cluster;

import dev.yonder.cli.common.Installation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The services, and the command line that starts each. */
enum Service {
  GATEWAY("gateway-service", "dev.yonder.gateway.GatewayApplication", "yonder.gateway."),
  JOURNAL("journal-service", "dev.yonder.journal.JournalApplication", "yonder.journal."),
  NODE("gpu-node-service", "dev.yonder.node.NodeApplication", "yonder.node.");

  /** For a service that lives as long as one program or one trial, where its start counts most. */
  static final List<String> QUICK_START = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  private static final List<String> JVM_FLAGS =
      List.of(
          "-XX:-UsePerfData",
          "--enable-native-access=ALL-UNNAMED",
          "--sun-misc-unsafe-memory-access=allow");

  private final String module;
  private final String mainClass;
  private final String propertyPrefix;

  Service(String module, String mainClass, String propertyPrefix) {
    this.module = module;
    this.mainClass = mainClass;
    this.propertyPrefix = propertyPrefix;
  }

  /** The settings are the service's Spring properties, without their prefix. Never secrets. */
  List<String> command(Installation installation, List<String> jvmFlags, Map<String, ?> settings)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(installation.javaHome().resolve("bin/java").toString());
    command.addAll(JVM_FLAGS);
    installation
        .classData(module)
        .ifPresent(archive -> command.add("-XX:SharedArchiveFile=" + archive));
    command.addAll(jvmFlags);
    command.addAll(List.of("-cp", installation.classPath(module), mainClass));
    settings.forEach((name, value) -> command.add(argument(name, value)));
    if (this == NODE) {
      command.add(argument("worker-class-path", installation.classPath("gpu-worker")));
      installation
          .classData("gpu-worker")
          .ifPresent(archive -> command.add(argument("worker-class-data", archive)));
    }
    return command;
  }

  private String argument(String name, Object value) {
    return "--" + propertyPrefix + name + "=" + value;
  }
}
