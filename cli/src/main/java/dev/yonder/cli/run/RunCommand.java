package dev.yonder.cli.run;

import dev.yonder.cli.cluster.LocalCluster;
import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.ServerOption;
import dev.yonder.sdk.ServerAddress;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    customSynopsis = "yonder run [options] -- PROGRAM [ARGUMENT...]",
    description = {
      "Run a CUDA program on a cluster's GPU.",
      "With no server named, a cluster on this machine lives as long as the program."
    })
public final class RunCommand implements Callable<Integer> {
  @Mixin private ServerOption server = new ServerOption();

  @Option(names = "--simulate", description = "Start a cluster with one simulated GPU.")
  private boolean simulate;

  @Mixin private LeaseOptions leaseOptions = new LeaseOptions();

  @Parameters(paramLabel = "PROGRAM", arity = "1..*", hidden = true)
  private List<String> program = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Map<String, String> environment = System.getenv();
    Installation installation = Installation.current();
    Map<String, String> variables = new HashMap<>(leaseOptions.variables());
    variables.putAll(installation.clientLibraryPath(environment));

    String lease = environment.getOrDefault("YONDER_LEASE", "");
    boolean mayBeShared = !lease.isEmpty();
    if (!mayBeShared) {
      lease = "run-" + UUID.randomUUID();
      variables.put("YONDER_LEASE", lease);
    }

    Optional<List<ServerAddress>> remote = remoteServer(environment);
    Supervisor supervisor = Supervisor.attach();
    if (remote.isPresent()) {
      variables.put(
          "YONDER_SERVER",
          remote.get().stream().map(ServerAddress::toString).collect(Collectors.joining(",")));
      RemoteLease remoteLease =
          new RemoteLease(remote.get(), ServerOption.token(environment), lease, mayBeShared);
      supervisor.runProgram(program.size(), variables);
      remoteLease.awaitRelease();
    } else {
      try (LocalCluster cluster = new LocalCluster(installation, null)) {
        boolean simulated = simulate || "1".equals(environment.get("YONDER_SIMULATE"));
        variables.putAll(
            cluster
                .start(leaseOptions.nodes(environment), simulated, leaseOptions.journaled())
                .variables());
        variables.put("YONDER_TOKEN_FILE", ""); // That token is another cluster's.
        if (simulated) {
          variables.put("YONDER_SIMULATE", "1"); // So that each process does not say it again.
        }
        supervisor.runProgram(program.size(), variables);
      }
    }
    return 0;
  }

  /** An option wins over a variable, and a named server over YONDER_SIMULATE. */
  private Optional<List<ServerAddress>> remoteServer(Map<String, String> environment) {
    if (simulate && server.isOnCommandLine()) {
      throw new CommandFailure("--simulate starts its own cluster, so it cannot go with --server");
    }
    return simulate ? Optional.empty() : server.addresses(environment);
  }
}
