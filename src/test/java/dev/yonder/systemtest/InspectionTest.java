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
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What REST, the metrics, {@code status} and {@code doctor} show of a cluster. */
class InspectionTest {
  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @Test
  void restListsEachNodeWithItsProcessAndGpus() throws IOException {
    assertThat(cluster.nodes()).hasSize(1);
    JsonNode node = cluster.nodes().get(0);

    assertThat(node.get("id").asString()).isEqualTo("node-1");
    assertThat(node.get("state").asString()).isEqualTo("ready");
    assertThat(node.get("gpus")).hasSize(1);
    assertThat(commandOf(node.get("pid"))).contains("NodeApplication");
  }

  @Test
  void restListsALeaseWithItsWorkerForAsLongAsItLives() throws IOException {
    try (Running client = cluster.program(Programs.holder()).start().awaitOutput("holding")) {
      Waits.eventually().until(() -> cluster.leases().at("/0/workers").size() == 1);
      JsonNode lease = cluster.leases().get(0);

      assertThat(lease.get("id").asString()).isNotBlank();
      assertThat(lease.get("state").asString()).isEqualTo("active");
      assertThat(lease.at("/workers/0/node").asString()).isEqualTo("node-1");
      assertThat(commandOf(lease.at("/workers/0/pid"))).contains("WorkerMain");
      client.finish().assertSuccess();
    }
    Waits.eventually().until(() -> cluster.leases().isEmpty());
  }

  @ParameterizedTest
  @ValueSource(strings = {"/api/v1/nodes", "/api/v1/leases"})
  void restAnswersAWrongTokenWithAProblem(String path) {
    HttpResponse<String> response = cluster.get(path, "wrong");

    assertThat(response.statusCode()).isEqualTo(401);
    assertThat(response.headers().firstValue("Content-Type").orElseThrow())
        .startsWith("application/problem+json");
    assertThat(response.body()).doesNotContain("node-1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"gateway", "journal", "node-1"})
  void eachServiceHasMetricsOfItsOwn(String service) throws IOException {
    assertThat(cluster.metrics(service).lines()).anyMatch(line -> line.startsWith("yonder_"));
  }

  @Test
  void statusShowsTheNodesAndTheLeases() {
    String name = "it's \"mine\"; --";
    try (Running client = cluster.program(Programs.holder()).with("YONDER_LEASE", name).start()) {
      client.awaitOutput("holding");

      assertThat(cluster.yonder("status").run().assertSuccess().output())
          .containsPattern("node-1 +ready .*leased")
          .contains(name);
    }
  }

  @Test
  void statusSaysWhatIsMissing() {
    Result noServer = Checkout.yonder("status").run();
    Result wrongToken = cluster.yonder("status").with("YONDER_TOKEN", "wrong").run();

    assertThat(noServer.assertStatus(1).errors()).hasLineCount(1).contains("YONDER_SERVER");
    assertThat(wrongToken.assertStatus(1).errors()).hasLineCount(1).contains("token");
  }

  @Test
  void doctorFailsOnlyWhenSomethingIsWrong() {
    Result alone = Checkout.yonder("doctor").run();
    Result healthy = cluster.yonder("doctor").run();
    Result wrongToken = cluster.yonder("doctor").with("YONDER_TOKEN", "wrong").run();

    assertThat(alone.assertSuccess().output()).containsPattern("ok +libcuda.so.1");
    assertThat(healthy.assertSuccess().output()).contains("1 of 1 free");
    assertThat(wrongToken.assertStatus(1).output()).containsPattern("problem .*YONDER_TOKEN");
  }

  private static String commandOf(JsonNode pid) throws IOException {
    return Processes.read(ProcessHandle.of(pid.asLong()).orElseThrow(), "cmdline");
  }
}
