package dev.yonder.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.service.Failures;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.NodeControlGrpc;
import dev.yonder.protocol.v1.NodeControlGrpc.NodeControlBlockingStub;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.context.ConfigurableApplicationContext;

/** The whole node service, between a fake gateway and fake worker processes. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class NodeApplicationTest {
  private static final String TOKEN = "node-secret";
  private static final String HOST = "127.0.0.1";
  private static final FakeGateway gateway = new FakeGateway();

  @TempDir static Path folder;
  private static Server gatewayServer;
  private static ConfigurableApplicationContext node;
  private static RegisterRequest offer;
  private static ManagedChannel channel;

  @BeforeAll
  @Timeout(120)
  static void startNode() throws Exception {
    gatewayServer = gateway.serve(TOKEN);
    node = start(EchoWorker.class.getName(), TOKEN);
    offer = gateway.registration.get();
    channel = ManagedChannelBuilder.forAddress(HOST, offer.getGrpcPort()).usePlaintext().build();
  }

  @AfterAll
  static void stoppingLeavesNoWorkerAndTellsTheGateway() {
    channel.shutdownNow();
    node.close();
    gatewayServer.shutdownNow();
    assertThat(gateway.deregistration).isCompletedWithValue(offer.getReport().getNode());
    assertThat(ProcessHandle.current().children()).isEmpty();
  }

  @Test
  void offersOneSimulatedGpuAndSaysWhereItsMetricsAre() throws Exception {
    assertThat(offer.getGpusList()).singleElement().matches(gpu -> gpu.getSimulated());
    Path file = folder.resolve("ready");
    while (!Files.exists(file)) {
      gateway.awaitReport(_ -> true);
    }
    Properties ready = new Properties();
    try (InputStream input = Files.newInputStream(file)) {
      ready.load(input);
    }
    URI metrics =
        URI.create("http://" + HOST + ":" + ready.get("http.port") + "/actuator/prometheus");
    try (InputStream input = metrics.toURL().openStream()) {
      assertThat(new String(input.readAllBytes(), UTF_8)).contains("yonder_node_registered 1");
    }
  }

  @Test
  void handsBothLanesToOneWorkerAndReportsItsExit() throws Exception {
    long admission = admit("first");
    try (Socket calls = connect();
        Socket answers = connect()) {
      long pid = ask(calls, attach("first", 0).encode()).number("pid");
      assertThat(ask(answers, attach("first", 1).encode()).number("pid")).isEqualTo(pid);
      assertThat(ask(calls, Message.of("echo").encode()).type()).isEqualTo("echo");
      gateway.awaitReport(
          report -> report.getClientsList().stream().anyMatch(each -> each.getWorkerPid() == pid));
    }
    awaitGone("first", admission);
  }

  @Test
  void aKilledWorkerEndsItsClientsConnection() throws Exception {
    long admission = admit("second");
    try (Socket calls = connect()) {
      long pid = ask(calls, attach("second", 0).encode()).number("pid");
      ProcessHandle.of(pid).orElseThrow().destroyForcibly();
      assertThat(calls.getInputStream().read()).isEqualTo(-1);
    }
    awaitGone("second", admission);
  }

  @Test
  void badHandshakesAreRefusedWhileAnotherStalls() throws IOException {
    try (Socket stalled = connect()) {
      stalled.getOutputStream().write('Y');
      assertThat(refusal(attach("unknown", 0).encode())).isEqualTo("unauthenticated");
      assertThat(refusal(attach("unknown", 0).with("protocol", 99).encode())).isEqualTo("version");
      assertThat(refusal(Message.of("hello").encode())).isEqualTo("bad-request");
      assertThat(refusal(Message.of("attach").encode())).isEqualTo("bad-request");
      assertThat(refusal("YNDR\177\177\177\177".getBytes(UTF_8))).isEqualTo("bad-request");
    }
  }

  @Test
  void everyGrpcMethodRefusesNoTokenAndAWrongOne() {
    assertThat(node.getBeansOfType(BindableService.class).values())
        .isNotEmpty()
        .allSatisfy(
            service -> {
              for (MethodDescriptor<?, ?> method :
                  service.bindService().getServiceDescriptor().getMethods()) {
                assertUnauthenticated(channel, method);
                assertUnauthenticated(
                    ClientInterceptors.intercept(channel, BearerTokens.presenting("a-users")),
                    method);
              }
            });
  }

  @Test
  void theDataPortOpensToNoTokenAndAClientsTicketFetchesNoState() throws IOException {
    admit("third");
    for (String ticket : List.of("", "wrong", TOKEN)) {
      assertThat(refusal(attach(ticket, 0).encode())).isEqualTo("unauthenticated");
      assertThat(refusal(attach(ticket, 0).with("reattach", 1).encode()))
          .isEqualTo("unauthenticated");
    }
    for (String ticket : List.of("", "wrong", TOKEN, "third")) {
      assertThat(
              refusal(attach(ticket, 0).with("type", "handover").with("client", "third").encode()))
          .isEqualTo("unauthenticated");
    }
  }

  @Test
  void controlCallsNeedTheNodeTokenAndThisIncarnation() {
    NodeIdentity identity = offer.getReport().getNode();
    assertThatThrownBy(() -> control("wrong").ping(identity))
        .hasMessageContaining("UNAUTHENTICATED");
    assertThatThrownBy(() -> control(TOKEN).ping(identity.toBuilder().setIncarnation("x").build()))
        .hasMessageContaining("FAILED_PRECONDITION");
  }

  @Test
  void doesNotStartWithAWorkerThatCannot() {
    assertThat(Failures.describe(catchThrowable(() -> start("no.Such", TOKEN))))
        .startsWith("a worker failed to start")
        .contains("no.Such");
  }

  @Test
  void doesNotStartWithoutAToken() {
    assertThat(Failures.describe(catchThrowable(() -> start("unused", ""))))
        .contains("set YONDER_NODE_TOKEN");
  }

  private static ConfigurableApplicationContext start(String workerClass, String token) {
    return NodeApplication.start(
        "--yonder.node.id=test",
        "--yonder.node.simulate=true",
        "--yonder.node.data-port=0",
        "--yonder.node.grpc-port=0",
        "--yonder.node.http-port=0",
        "--yonder.node.gateway=" + HOST + ":" + gatewayServer.getPort(),
        "--yonder.node.token=" + token,
        "--yonder.node.worker-main-class=" + workerClass,
        "--yonder.node.ready-file=" + folder.resolve("ready"));
  }

  private static NodeControlBlockingStub control(String token) {
    return NodeControlGrpc.newBlockingStub(channel)
        .withInterceptors(BearerTokens.presenting(token));
  }

  /** Admits a client whose ticket is its id. */
  private static long admit(String client) {
    AdmitRequest request =
        AdmitRequest.newBuilder()
            .setNode(offer.getReport().getNode())
            .setClient(client)
            .setGpuUuid(offer.getGpus(0).getUuid())
            .setTicketHash(Secrets.hash(client))
            .setEpoch(1)
            .build();
    return control(TOKEN).admit(request).getAdmission();
  }

  private static void awaitGone(String client, long admission) throws InterruptedException {
    gateway.awaitReport(
        report ->
            report.getAdmissions() >= admission
                && report.getClientsList().stream().noneMatch(each -> each.getId().equals(client)));
  }

  private static Message attach(String ticket, int lane) {
    return Message.of("attach")
        .with("protocol", 1)
        .with("ticket", ticket)
        .with("lane", lane)
        .with("epoch", 1);
  }

  private static Socket connect() throws IOException {
    return new Socket(HOST, offer.getDataPort());
  }

  private static Message ask(Socket socket, byte[] request) throws IOException {
    socket.getOutputStream().write(request);
    return Message.read(socket.getInputStream());
  }

  private static String refusal(byte[] request) throws IOException {
    try (Socket socket = connect()) {
      return ask(socket, request).text("code");
    }
  }

  private static <Q, A> void assertUnauthenticated(Channel sender, MethodDescriptor<Q, A> method) {
    Q request = method.parseRequest(InputStream.nullInputStream());
    assertThatThrownBy(
            () -> ClientCalls.blockingUnaryCall(sender, method, CallOptions.DEFAULT, request))
        .as(method.getFullMethodName())
        .hasMessageStartingWith("UNAUTHENTICATED");
  }
}
