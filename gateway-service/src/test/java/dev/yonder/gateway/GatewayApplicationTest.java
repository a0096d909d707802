package dev.yonder.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.Failures;
import dev.yonder.protocol.v1.AwaitLeaseEndRequest;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.ListNodesRequest;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.Server;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The whole gateway, through its real ports, with a fake node. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class GatewayApplicationTest {
  private static final String USER = "user-secret";
  private static final String NODE = "node-secret";

  @TempDir static Path folder;
  @AutoClose private static RunningGateway gateway;

  @AutoClose("shutdownNow")
  private static Server node;

  @BeforeAll
  static void start() throws IOException {
    gateway = new RunningGateway(folder, USER, NODE);
    node = FakeNode.serve(NODE);
  }

  @Test
  void aLeaseIsListedOutlastsARestartAndEndsWithItsClient() throws Exception {
    RegisterRequest offer = TestCluster.offer("n1", "first").setGrpcPort(node.getPort()).build();
    gateway.registry(NODE).register(offer);
    Message placed = gateway.ask(request("hello"));
    NodeReport gone = offer.getReport().toBuilder().setAdmissions(1).build();
    NodeReport running =
        gone.toBuilder()
            .addClients(
                ClientReport.newBuilder().setEpoch(1).setId(placed.text("client")).setWorkerPid(99))
            .build();

    gateway.close();
    gateway = new RunningGateway(folder, USER, NODE);

    assertThat(gateway.registry(NODE).heartbeat(running).getDropClientsList()).isEmpty();
    JsonNode nodes = json(gateway.get("/api/v1/nodes", USER));
    assertThat(nodes.at("/0/id").asString()).isEqualTo("n1");
    assertThat(nodes.at("/0/state").asString()).isEqualTo("ready");
    assertThat(nodes.at("/0/pid").asLong()).isEqualTo(4242);
    assertThat(nodes.at("/0/gpus/0/leased").asBoolean()).isTrue();
    JsonNode leases = json(gateway.get("/api/v1/leases", USER));
    assertThat(leases.at("/0/id").asString()).isEqualTo(placed.text("lease"));
    assertThat(leases.at("/0/state").asString()).isEqualTo("active");
    assertThat(leases.at("/0/workers/0/node").asString()).isEqualTo("n1");
    assertThat(leases.at("/0/workers/0/pid").asLong()).isEqualTo(99);
    assertThat(gateway.get("/actuator/prometheus", USER).body()).contains("yonder_leases 1");

    var cluster = gateway.cluster(USER);
    AwaitLeaseEndRequest job = AwaitLeaseEndRequest.newBuilder().setName("job").build();
    assertThatThrownBy(() -> cluster.withDeadlineAfter(Duration.ofMillis(300)).awaitLeaseEnd(job))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    gateway.registry(NODE).heartbeat(gone);
    cluster.awaitLeaseEnd(job);
    assertThat(cluster.listLeases(ListLeasesRequest.getDefaultInstance()).getLeasesList())
        .isEmpty();
  }

  @Test
  void discoverGivesThePortsInUse() throws IOException {
    Message discovered = gateway.ask(request("discover"));
    assertThat(discovered.number("grpc.port")).isEqualTo(gateway.port("grpc.port"));
    assertThat(discovered.number("http.port")).isEqualTo(gateway.port("http.port"));
  }

  @Test
  void usersAndNodesCannotUseEachOthersApis() {
    assertThatThrownBy(() -> gateway.cluster(NODE).listNodes(ListNodesRequest.getDefaultInstance()))
        .hasMessageStartingWith("UNAUTHENTICATED");
    assertThatThrownBy(() -> gateway.registry(USER).heartbeat(NodeReport.getDefaultInstance()))
        .hasMessageStartingWith("UNAUTHENTICATED");
  }

  @Test
  void httpErrorsAreProblemDetails() throws Exception {
    HttpResponse<String> refused = gateway.get("/api/v1/leases", "wrong");
    assertProblem(refused, 401);
    assertThat(refused.headers().firstValue("WWW-Authenticate")).contains("Bearer");
    assertProblem(gateway.get("/api/v1/nothing", USER), 404);
  }

  @Test
  void doesNotStartWithoutTwoDifferentTokens() {
    assertThat(Failures.describe(catchThrowable(() -> new RunningGateway(folder, "", NODE))))
        .contains("set YONDER_GATEWAY_TOKEN");
    assertThat(Failures.describe(catchThrowable(() -> new RunningGateway(folder, NODE, NODE))))
        .contains("must differ")
        .doesNotContain(NODE);
  }

  private static void assertProblem(HttpResponse<String> response, int status) {
    assertThat(response.statusCode()).isEqualTo(status);
    assertThat(response.headers().firstValue("Content-Type")).contains("application/problem+json");
    assertThat(json(response).at("/detail").asString()).isNotBlank();
  }

  private static JsonNode json(HttpResponse<String> response) {
    return JsonMapper.shared().readTree(response.body());
  }

  private static Message request(String type) {
    return Message.of(type)
        .with("protocol.min", 1)
        .with("protocol.max", 1)
        .with("token", USER)
        .with("lease", "job")
        .with("pid", 1)
        .with("host", "host")
        .with("program", "program");
  }
}
