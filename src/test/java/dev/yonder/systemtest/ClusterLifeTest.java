package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.Test;

/** The commands that start services, and that they leave none behind. */
class ClusterLifeTest {
  @Test
  void theDemoOutlivesItsNodeChecksItsResultAndSaysThatItIsSimulated() {
    Result demo = Checkout.yonder("demo", "--simulate").run().assertSuccess();

    assertThat(demo.output())
        .containsSubsequence(
            "Kill node-1", "carrying on with node node-2", "all 10000 results are right");
    assertThat(demo.errors()).contains("simulator");
  }

  @Test
  void upServesALeaseOnEachNodeAndSigtermStopsAllThatItStarted() throws IOException {
    try (SimulatedCluster cluster = new SimulatedCluster(2);
        Running _ = cluster.program(Programs.holder()).start().awaitOutput("holding");
        Running _ = cluster.program(Programs.holder()).start().awaitOutput("holding")) {
      Path variables = cluster.folder().resolve("env");
      assertThat(Files.getPosixFilePermissions(variables))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      assertThat(cluster.nodes()).hasSize(2);
      assertThat(cluster.leases()).hasSize(2);
      List<ProcessHandle> started = cluster.process().descendants();

      cluster.process().signal("TERM").awaitExit();

      Processes.awaitEnd(started);
      assertThat(variables).doesNotExist();
    }
  }

  @Test
  void upRefusesTheFolderOfARunningCluster() {
    Path taken = SimulatedCluster.shared().folder();

    Result second = Checkout.yonder("up", "--simulate", "--dir", taken).run();

    assertThat(second.assertStatus(1).errors()).contains("another cluster is running in " + taken);
    assertThat(taken.resolve("env")).exists();
  }

  @Test
  void aRunsServicesGetNeitherItsLibrariesNorItsTokenAndEndWhenItIsKilled() throws IOException {
    List<ProcessHandle> started;
    try (Running run =
        Checkout.yonder("run", "--simulate", "--", "sh", "-c", "echo $YONDER_TOKEN; exec cat")
            .with("LD_LIBRARY_PATH", Checkout.LIBRARIES)
            .start()
            .awaitOutput("\n")) {
      started = run.descendants();
      ProcessHandle cli =
          Processes.jvms(ProcessHandle.of(run.pid()).orElseThrow().children().toList()).getFirst();
      List<ProcessHandle> services = Processes.jvms(cli.descendants().toList());
      assertThat(services).as("three services and a worker").hasSizeGreaterThanOrEqualTo(4);
      for (ProcessHandle service : services) {
        assertThat(Processes.read(service, "environ"))
            .doesNotContain(Checkout.LIBRARIES.toString());
        assertThat(Processes.read(service, "cmdline")).doesNotContain(run.output().strip());
      }
    }

    Processes.awaitEnd(started);
  }

  @Test
  void aRunThatIsStoppedWhileStartingLeavesNothingBehind() {
    try (Running run = Checkout.yonder("run", "--simulate", "--", "cat").start()) {
      Waits.eventually().until(() -> Processes.jvms(run.descendants()).size() >= 3);
      List<ProcessHandle> started = run.descendants();

      run.signal("TERM").awaitExit().assertStatus(128 + 15);

      Processes.awaitEnd(started);
    }
  }

  @Test
  void aGatewayAndANodeStartedByHandServeAProgram() throws IOException {
    Path folder = Checkout.newFolder("by-hand");
    try (Running gateway =
        Checkout.yonder("gateway", "--call-port=0", "--grpc-port=0", "--http-port=0")
            .arguments("--data-dir", folder, "--ready-file", folder.resolve("gateway"))
            .with("YONDER_GATEWAY_TOKEN", "token-of-the-default-tenant")
            .with("YONDER_GATEWAY_NODETOKEN", "token-of-the-nodes")
            .start()) {
      Properties ports = awaitReady(folder.resolve("gateway"));
      try (Running node =
          Checkout.yonder("node", "--simulate", "--data-port=0", "--grpc-port=0", "--http-port=0")
              .arguments("--gateway", "127.0.0.1:" + ports.get("grpc.port"))
              .arguments("--ready-file", folder.resolve("node"))
              .with("YONDER_NODE_TOKEN", "token-of-the-nodes")
              .start()) {
        awaitReady(folder.resolve("node"));

        Result result =
            Checkout.yonder("run", "--server", "127.0.0.1:" + ports.get("call.port"))
                .arguments("--", Programs.holder())
                .with("YONDER_TOKEN", "token-of-the-default-tenant")
                .run();

        assertThat(result.assertSuccess().output()).isEqualTo("holding\n");
        for (Running service : List.of(gateway, node)) {
          for (var listener : Processes.listeners(ProcessHandle.of(service.pid()).orElseThrow())) {
            assertThat(listener).matches(Processes.Listener::isLoopback);
          }
        }
        List<ProcessHandle> workers = node.descendants();
        node.signal("TERM").awaitExit();
        Processes.awaitEnd(workers);
      }
    }
  }

  @Test
  void aJournalStartedByHandListensOnLoopbackAndNeedsItsToken() throws IOException {
    Path folder = Checkout.newFolder("journal-by-hand");
    Object[] arguments = {
      "journal",
      "--grpc-port=0",
      "--http-port=0",
      "--data-dir",
      folder,
      "--ready-file",
      folder.resolve("ready")
    };
    assertThat(Checkout.yonder(arguments).run().assertStatus(1).errors())
        .contains("YONDER_JOURNAL_TOKEN");

    try (Running journal =
        Checkout.yonder(arguments).with("YONDER_JOURNAL_TOKEN", "token-of-the-nodes").start()) {
      assertThat(awaitReady(folder.resolve("ready"))).containsKeys("grpc.port", "http.port");
      assertThat(Processes.listeners(ProcessHandle.of(journal.pid()).orElseThrow()))
          .hasSize(2)
          .allMatch(Processes.Listener::isLoopback);
    }
  }

  private static Properties awaitReady(Path file) throws IOException {
    Waits.eventually().until(() -> Files.exists(file));
    Properties properties = new Properties();
    properties.load(new StringReader(Files.readString(file)));
    return properties;
  }
}
