package dev.yonder.cli.cluster;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Unmatched;

/** {@code gateway}, {@code journal} and {@code node}: this process becomes the service. */
public final class ServiceCommand implements Callable<Integer> {
  private final Service service;
  private final CommandSpec spec;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Options, as lines of name = value.")
  private @Nullable String configuration;

  @Unmatched private List<String> springProperties = new ArrayList<>();

  private ServiceCommand(Service service, String name, String description, String secrets) {
    this.service = service;
    spec = CommandSpec.forAnnotatedObject(this).name(name);
    spec.usageMessage()
        .description(description)
        .footer("", secrets, "Any other Spring property can be given as --some.name=value.");
    setting("bind", "ADDRESS", "Where every port listens (default: 127.0.0.1).");
    setting("token-file", "FILE", "Holds its token, in place of the variable.");
    setting("ready-file", "FILE", "Written once the service can serve.");
  }

  public static CommandSpec gateway() {
    return new ServiceCommand(
            Service.GATEWAY,
            "gateway",
            "Run the gateway of a real cluster.",
            "Set YONDER_GATEWAY_TOKEN (the first admin's) and YONDER_GATEWAY_NODETOKEN (for nodes).")
        .setting("node-token-file", "FILE", "Holds the token for nodes, in place of the variable.")
        .setting("call-port", "PORT", "For programs (default: 14833).")
        .setting("grpc-port", "PORT", "For nodes and the SDK (default: 14834).")
        .setting("http-port", "PORT", "For REST and metrics (default: 14835).")
        .setting("data-dir", "DIR", "Where the database is kept.")
        .setting("journal", "HOST:PORT", "The journal's gRPC port, as nodes reach it.")
        .setting("idle-timeout", "TIME", "Suspend a lease that is idle so long (default: 30m).")
        .spec;
  }

  public static CommandSpec journal() {
    return new ServiceCommand(
            Service.JOURNAL,
            "journal",
            "Keep clients' journals, so that they outlive their nodes.",
            "Set YONDER_JOURNAL_TOKEN to the gateway's token for nodes.")
        .setting("grpc-port", "PORT", "For workers and the gateway (default: 14839).")
        .setting("http-port", "PORT", "For metrics (default: 14840).")
        .setting("max-bytes", "SIZE", "For all journals together, such as 500GB.")
        .setting("data-dir", "DIR", "Keep them in files here.")
        .setting("s3.bucket", "NAME", "Keep them in this bucket instead.")
        .setting("s3.endpoint", "URL", "An S3 server other than Amazon's.")
        .setting("s3.region", "NAME", "The bucket's region (default: us-east-1).")
        .spec;
  }

  public static CommandSpec node() {
    return new ServiceCommand(
            Service.NODE,
            "node",
            "Offer this machine's GPUs to a gateway.",
            "Set YONDER_NODE_TOKEN to the gateway's token for nodes.")
        .setting("gateway", "HOST:PORT", "The gateway's gRPC port.")
        .setting("id", "NAME", "This node's name in the cluster.")
        .setting("labels", "KEY=VALUE,...", "What leases can ask for it by.")
        .setting("advertise-host", "HOST", "Where the gateway and programs reach this node.")
        .setting("data-port", "PORT", "For programs (default: 14836).")
        .setting("grpc-port", "PORT", "For the gateway (default: 14837).")
        .setting("http-port", "PORT", "For metrics (default: 14838).")
        .spec
        .addOption(
            OptionSpec.builder("--simulate").description("Offer one simulated GPU.").build());
  }

  @Override
  public Integer call() throws IOException {
    for (String argument : springProperties) {
      // Spring would ignore a misspelt option in silence.
      if (!argument.matches("(?s)--[\\w-]+\\.[^=]+=.*")) {
        throw new CommandFailure(
            "unknown argument '%s'; see yonder %s --help".formatted(argument, spec.name()));
      }
    }
    Map<String, Object> settings = new LinkedHashMap<>();
    for (OptionSpec option : spec.commandLine().getParseResult().matchedOptions()) {
      settings.put(name(option), option.getValue());
    }
    settings.remove("config");
    if (configuration != null) {
      addDefaults(configuration, settings);
    }
    Installation installation = Installation.current();
    List<String> command = new ArrayList<>(service.command(installation, List.of(), settings));
    command.addAll(springProperties);
    throw Exec.replaceProcess(command, installation.withoutClientLibraries(System.getenv()));
  }

  /** The command line wins over the file. */
  private void addDefaults(String file, Map<String, Object> settings) {
    Set<String> options = new HashSet<>(spec.options().stream().map(ServiceCommand::name).toList());
    options.removeAll(Set.of("config", "help"));
    ConfigurationFile.read(file, options)
        .forEach(
            (name, value) -> {
              String property = "--" + name + "=";
              if (options.contains(name)) {
                settings.putIfAbsent(name, value);
              } else if (springProperties.stream().noneMatch(given -> given.startsWith(property))) {
                springProperties.add(property + value);
              }
            });
  }

  private static String name(OptionSpec option) {
    return option.longestName().substring("--".length());
  }

  /** Adds an option that stands for the service's Spring property of the same name. */
  private ServiceCommand setting(String name, String label, String description) {
    spec.addOption(
        OptionSpec.builder("--" + name)
            .paramLabel(label)
            .type(label.equals("PORT") ? Integer.class : String.class)
            .description(description)
            .build());
    return this;
  }
}
