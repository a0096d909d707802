package dev.yonder.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.cli.cluster.LocalCluster;
import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.LocalGpu;
import dev.yonder.cli.inspect.ClusterTables;
import dev.yonder.protocol.v1.Node;
import dev.yonder.protocol.v1.NodeGpu;
import dev.yonder.sdk.YonderClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Show a CUDA program outliving its GPU node. Needs no GPU.")
public final class DemoCommand implements Callable<Integer> {
  private static final String LEASE = "demo";

  @Option(names = "--simulate", description = "Use the simulator even if there is a GPU.")
  private boolean simulate;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Installation installation = Installation.current();
    System.out.println("1. Start a gateway, a journal and two GPU nodes, each as its own process.");
    try (LocalCluster cluster = new LocalCluster(installation, null)) {
      LocalCluster.Access access =
          cluster.start(2, simulate || !LocalGpu.isPresent(), /* journaled= */ true);
      try (YonderClient client = YonderClient.connect(access.server(), access.token())) {
        System.out.print(ClusterTables.nodes(client.nodes()));

        System.out.println(
            "\n2. Run examples/saxpy.cpp, a plain CUDA program. Its calls go to a node by TCP.");
        follow(startExample(installation, access), client);

        client.awaitLeaseEnd(LEASE, Duration.ofSeconds(30));
        System.out.println("\n4. The program has ended, so its lease and its journal have too.");
      }
    }
    System.out.println("\nTo run a program of your own: ./yonder run [--simulate] -- PROGRAM");
    return 0;
  }

  private static Process startExample(Installation installation, LocalCluster.Access access)
      throws IOException {
    ProcessBuilder example =
        new ProcessBuilder(installation.program("saxpy").toString(), "--pause");
    Map<String, String> environment = example.environment();
    environment.keySet().removeIf(name -> name.startsWith("YONDER_"));
    environment.putAll(installation.clientLibraryPath(environment));
    environment.putAll(access.variables());
    environment.putAll(Map.of("YONDER_LEASE", LEASE, "YONDER_STATS", "1"));
    environment.put("YONDER_SIMULATE", "1"); // A simulated cluster has said so already.
    return example.redirectErrorStream(true).start();
  }

  /** Shows the program's output, and kills its node when it pauses. */
  private static void follow(Process example, YonderClient client)
      throws IOException, InterruptedException {
    try (BufferedReader output = example.inputReader(UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        System.out.println(line);
        if (line.startsWith("saxpy: paused")) {
          killLeasedNode(client);
          example.getOutputStream().close();
        }
      }
      int status = example.waitFor();
      if (status != 0) {
        throw new CommandFailure("the demo's program failed with status " + status);
      }
    } finally {
      example.destroyForcibly();
    }
  }

  private static void killLeasedNode(YonderClient client) {
    Node node =
        client.nodes().stream()
            .filter(each -> each.getGpusList().stream().anyMatch(NodeGpu::getLeased))
            .findFirst()
            .orElseThrow(() -> new CommandFailure("no node serves the demo's program"));
    ProcessHandle service =
        ProcessHandle.current()
            .descendants()
            .filter(process -> process.pid() == node.getPid())
            .findFirst()
            .orElseThrow(() -> new CommandFailure(node.getId() + " has exited by itself"));
    System.out.printf(
        "%n3. Kill %s and its workers with SIGKILL. The other node replays the journal.%n",
        node.getId());
    List<ProcessHandle> workers = service.descendants().toList();
    service.destroyForcibly();
    workers.forEach(ProcessHandle::destroyForcibly);
  }
}
