package dev.yonder.cli.run;

import dev.yonder.cli.cluster.LocalCluster;
import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.LocalGpu;
import dev.yonder.cli.inspect.ClusterTables;
import dev.yonder.sdk.YonderClient;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Show a CUDA program running through Yonder. Needs no GPU.")
public final class DemoCommand implements Callable<Integer> {
  private static final String LEASE = "demo";

  @Option(names = "--simulate", description = "Use the simulator even if there is a GPU.")
  private boolean simulate;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Installation installation = Installation.current();
    System.out.println("1. Start a gateway, a journal and a GPU node, each as its own process.");
    try (LocalCluster cluster = new LocalCluster(installation, null)) {
      LocalCluster.Access access =
          cluster.start(1, simulate || !LocalGpu.isPresent(), /* journaled= */ true);
      try (YonderClient client = YonderClient.connect(access.server(), access.token())) {
        System.out.print(ClusterTables.nodes(client.nodes()));

        System.out.println(
            "\n2. Run examples/saxpy.cpp, a plain CUDA program. Its calls go to the node by TCP.");
        runExample(installation, access);

        client.awaitLeaseEnd(LEASE, Duration.ofSeconds(30));
        System.out.println("\n3. The program has ended, so its lease has too.");
        System.out.print(ClusterTables.nodes(client.nodes()));
      }
    }
    System.out.println("\nTo run a program of your own: ./yonder run [--simulate] -- PROGRAM");
    return 0;
  }

  private static void runExample(Installation installation, LocalCluster.Access access)
      throws IOException, InterruptedException {
    ProcessBuilder example = new ProcessBuilder(installation.program("saxpy").toString());
    Map<String, String> environment = example.environment();
    environment.keySet().removeIf(name -> name.startsWith("YONDER_"));
    environment.putAll(installation.clientLibraryPath(environment));
    environment.putAll(access.variables());
    environment.putAll(Map.of("YONDER_LEASE", LEASE, "YONDER_STATS", "1"));
    environment.put("YONDER_SIMULATE", "1"); // A simulated cluster has said so already.
    int status = example.inheritIO().start().waitFor();
    if (status != 0) {
      throw new CommandFailure("the demo's program failed with status " + status);
    }
  }
}
