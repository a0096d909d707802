package dev.yonder.gateway.call;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.handshake.Message;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CallPortTest {
  private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

  @AutoClose private final TestCluster cluster = new TestCluster();
  @AutoClose private final ServerSocket dataPort = new ServerSocket(0, 0, LOOPBACK);
  private final Tokens tokens = cluster.tokens;
  @AutoClose private final CallPort port = serve(Duration.ofMinutes(1), 100);

  CallPortTest() throws Exception {
    tokens.configure("secret");
    cluster.tracker.register(
        TestCluster.offer("n1", "first").setDataPort(dataPort.getLocalPort()).build());
  }

  @Test
  void aHelloIsPlacedOnTheDeviceThatInspectForetold() throws IOException {
    Message inspected = ask(request("inspect"));
    assertThat(cluster.liveLeases()).isEmpty();
    Message placed =
        ask(
            request("hello")
                .with("option.gpus", 1)
                .with("option.transport", "tcp")
                .with("option.no-journal", 1)
                .with("a.later.key", 1));

    assertThat(placed.type()).isEqualTo("placed");
    assertThat(placed.number("node.port")).isEqualTo(dataPort.getLocalPort());
    assertThat(placed.number("device.memory")).isEqualTo(80L << 30);
    assertThat(placed.text("device.uuid")).matches("[0-9a-f]{32}");
    assertThat(placed.text("device.pci")).matches("fff0:[0-9a-f]{2}:[01][0-9a-f]\\.0");
    assertThat(inspected.entries())
        .containsEntry("device.uuid", placed.text("device.uuid"))
        .containsEntry("device.pci", placed.text("device.pci"));
    assertThat(ask(request("inspect").with("lease", "other")).text("device.uuid"))
        .isNotEqualTo(placed.text("device.uuid"));
  }

  @Test
  void aRecoveredClientKeepsItsDeviceEvenWithNoLeaseName() throws IOException {
    Message placed = ask(request("hello").with("lease", ""));
    Message recover = request("recover").with("client", placed.text("client")).with("epoch", 1);

    assertThat(ask(recover).entries())
        .containsEntry("epoch", "2")
        .containsEntry("journal", "1")
        .containsEntry("device.uuid", placed.text("device.uuid"));
    cluster.unreachable.add("n1");
    assertThat(ask(recover).type()).isEqualTo("waiting");
  }

  @Test
  void aSampleTakesNoGpuAndShowsOnlyItsOwnLease() throws IOException {
    assertThat(ask(request("sample")).entries())
        .containsEntry("gpu.MemoryUsed", "0")
        .containsEntry("gpu.PowerUsage", "70")
        .containsEntry("processes", "0");
    assertThat(cluster.liveLeases()).isEmpty();
    ask(request("hello").with("pid", 71));

    assertThat(ask(request("sample")).entries())
        .containsEntry("gpu.MemoryUsed", "300")
        .containsEntry("gpu.PowerUsage", "70")
        .containsEntry("process.0.pid", "71")
        .containsEntry("process.0.program", "program")
        .containsEntry("process.0.memory", "200");
    assertThat(ask(request("sample").with("lease", "other")))
        .isEqualTo(
            Message.of("sampled")
                .with("processes", 0)
                .with("gpu.MemoryTotal", 800)
                .with("gpu.MemoryUsed", 0));
    assertThat(ask(request("sample").with("token", "wrong")).text("code"))
        .isEqualTo("unauthenticated");
    cluster.unreachable.add("n1");
    assertThat(ask(request("sample")).text("code")).isEqualTo("unavailable");
  }

  @Test
  void inspectFindsNoDeviceWithoutAReadyNode() throws IOException {
    cluster.tracker.deregister(cluster.nodes.find("n1").orElseThrow().identity());
    assertThat(ask(request("inspect")).number("devices")).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "token, wrong, unauthenticated, check YONDER_TOKEN",
    "token, '', unauthenticated, set YONDER_TOKEN",
    "protocol.max, 0, version, upgrade the client",
    "protocol.min, soon, bad-request, must be a number",
    "type, dance, bad-request, dance",
    "lease, 'two\tparts', bad-request, YONDER_LEASE",
    "option.gpus, 2, unsupported, --gpus 2",
    "option.gpus, -1, bad-request, YONDER_GPUS",
    "option.transport, rdma, unsupported, --transport rdma",
    "option.transport, pigeon, bad-request, pigeon",
    "option.memory, 10G, unsupported, YONDER_MEMORY",
    "option.wait, 1m, unsupported, --wait",
    "option.wait, soon, bad-request, YONDER_WAIT",
    "option.gpu-model, H100, no-gpu, can never fit",
    "option.labels, zone, bad-request, YONDER_LABELS",
    "option.placement, tight, bad-request, pack or spread",
    "option.priority, 101, bad-request, from -100 to 100",
    "option.max-time, 3M, bad-request, ambiguous",
    "option.standby, 1, no-gpu, YONDER_STANDBY",
    "option.novel, 1, unsupported, novel",
  })
  void aBadHelloIsRefusedByNameAndTakesNoGpu(String key, String value, String code, String reason)
      throws IOException {
    Message answer = ask(request("hello").with(key, value));
    assertThat(answer.text("code")).isEqualTo(code);
    assertThat(answer.text("reason")).contains(reason);
    assertThat(cluster.liveLeases()).isEmpty();
  }

  @Test
  void secretsAreStoredOnlyAsHashesAndNamesStayText() throws IOException {
    String name = "x'); DROP TABLE leases; --";
    String ticket = ask(request("hello").with("lease", name)).text("ticket");
    assertThat(cluster.liveLeases()).containsExactly(name);
    assertThat(cluster.database.sql("SELECT * FROM tokens, clients").query().singleRow().values())
        .doesNotContain("secret", ticket);

    tokens.configure("rotated");
    assertThat(ask(request("discover")).text("code")).isEqualTo("unauthenticated");
  }

  @Test
  void aStalledOrOversizedHandshakeEndsOnlyItsOwnConnection() throws IOException {
    try (Socket stalled = connect(port);
        Socket oversized = connect(port)) {
      stalled.getOutputStream().write('Y');
      oversized.getOutputStream().write("YNDR\177\177\177\177".getBytes(UTF_8));
      assertThat(Message.read(oversized.getInputStream()).text("reason")).contains("limit");
      assertThat(ask(request("discover")).number("grpc.port")).isEqualTo(11);
    }
    try (CallPort impatient = serve(Duration.ofMillis(20), 100);
        Socket silent = connect(impatient)) {
      assertThat(silent.getInputStream().read()).isEqualTo(-1);
    }
  }

  @Test
  void pastItsLimitOfHandshakesAnAddressIsRefusedAtOnceUntilOneEnds() throws IOException {
    try (CallPort small = serve(Duration.ofMinutes(1), 2);
        Socket stalled = connect(small);
        Socket next = connect(small)) {
      assertThat(Message.read(next.getInputStream()).text("reason"))
          .contains("1 handshakes under way from this address");

      stalled.shutdownOutput();
      assertThat(stalled.getInputStream().read()).isEqualTo(-1);
      try (Socket later = connect(small)) {
        later.getOutputStream().write(request("discover").encode());
        assertThat(Message.read(later.getInputStream()).type()).isEqualTo("discovered");
      }
    }
  }

  @Test
  void theRelayCarriesTheAttachThenEveryByteThenTheEnd() throws Exception {
    Message attach = Message.of("attach").with("ticket", ask(request("hello")).text("ticket"));
    byte[] stream = new byte[8 << 20];
    new Random(1).nextBytes(stream);
    try (Socket client = connect(port)) {
      var send =
          new FutureTask<>(
              () -> {
                client.getOutputStream().write(attach.encode());
                client.getOutputStream().write(stream);
                return null;
              });
      Thread.ofPlatform().start(send);
      try (Socket worker = dataPort.accept()) {
        assertThat(Message.read(worker.getInputStream())).isEqualTo(attach);
        assertThat(worker.getInputStream().readNBytes(stream.length)).isEqualTo(stream);
        worker.getOutputStream().write("last words".getBytes(UTF_8));
      }
      send.get();
      assertThat(client.getInputStream().readAllBytes()).asString(UTF_8).isEqualTo("last words");
    }
  }

  @Test
  void aRelayedClientsEndReachesItsWorker() throws IOException {
    Message attach = Message.of("attach").with("ticket", ask(request("hello")).text("ticket"));
    try (Socket client = connect(port)) {
      client.getOutputStream().write(attach.encode());
    }
    try (Socket worker = dataPort.accept()) {
      assertThat(worker.getInputStream().readAllBytes()).isEqualTo(attach.encode());
    }
  }

  @Test
  void theRelayRefusesAnUnknownTicketAndNamesADeadNode() throws IOException {
    String ticket = ask(request("hello")).text("ticket");
    dataPort.close();
    assertThat(ask(Message.of("attach").with("ticket", "guess")).text("code"))
        .isEqualTo("unauthenticated");
    Message refusal = ask(Message.of("attach").with("ticket", ticket));
    assertThat(refusal.text("reason")).contains("cannot reach node n1");
    assertThat(refusal.text("code")).isEqualTo("gone");
  }

  @Test
  void aPresenceStaysOpenAndItsEndIsTheProgramsExit() throws IOException {
    Message placed = ask(request("hello"));
    Message presence = request("presence").with("client", placed.text("client")).with("epoch", 1);
    cluster.tracker.deregister(cluster.nodes.find("n1").orElseThrow().identity());
    assertThat(ask(presence.with("token", "wrong")).text("code")).isEqualTo("unauthenticated");

    try (Socket socket = connect(port)) {
      socket.getOutputStream().write(presence.encode());
      assertThat(Message.read(socket.getInputStream()).type()).isEqualTo("present");
      socket.getOutputStream().write(1);
      socket.shutdownOutput();
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }
    cluster.sleep(Duration.ofSeconds(3));
    cluster.leases.expire();

    assertThat(cluster.liveLeases()).isEmpty();
    assertThat(ask(presence).text("reason")).contains("has been ended");
  }

  @Test
  void aHelloThatWaitsIsToldItsPlaceAndWhenToAskAgain() throws IOException {
    ask(request("hello").with("lease", "holder"));

    Message waiting = ask(request("hello").with("option.wait", "1 min").with("waited.ms", 0));

    assertThat(waiting.entries())
        .containsEntry("type", "waiting")
        .containsEntry("retry.ms", "250")
        .containsEntry("left.ms", "60000");
    assertThat(waiting.text("reason"))
        .startsWith("number 1 in line; no GPU is free: 1 of 1 leased");
  }

  @Test
  void aCancelledClientIsToldWhoDidIt() throws Exception {
    String client = ask(request("hello")).text("client");
    assertThat(ask(request("explain").with("client", client)).text("reason")).isEmpty();
    cluster.duringSleep =
        () ->
            cluster.leases.reconcile(
                cluster.report(cluster.nodes.find("n1").orElseThrow().identity()));

    cluster.cancellations.cancel(TestCluster.TENANT, "job", "bob");

    for (String type : List.of("recover", "presence", "explain")) {
      assertThat(ask(request(type).with("client", client).with("epoch", 1)).text("reason"))
          .isEqualTo("lease 'job' was cancelled by bob");
    }
  }

  @Test
  void anExpiredTokenRecoversOnlyItsOwnClientsAndARevokedOneNone() throws IOException {
    Tokens.Issued own = tokens.issue(TestCluster.TENANT, "alice", false, Duration.ofHours(1));
    Tokens.Issued other = tokens.issue(TestCluster.TENANT, "bob", false, Duration.ofHours(1));
    ask(request("hello").with("token", other.secret()));
    Message hello = request("hello").with("token", own.secret());
    Message recover =
        hello.with("type", "recover").with("client", ask(hello).text("client")).with("epoch", 1);
    cluster.sleep(Duration.ofHours(5));

    assertThat(ask(hello).text("reason")).contains("expired");
    assertThat(ask(recover.with("token", other.secret())).text("reason")).contains("expired");
    assertThat(ask(recover).type()).isEqualTo("placed");
    tokens.revoke(own.credential().id());
    assertThat(ask(recover).text("reason")).contains("revoked");
  }

  private CallPort serve(Duration handshakeTimeout, int mostHandshakes) throws IOException {
    var meters = new SimpleMeterRegistry();
    CallPort opened =
        CallPort.open(new InetSocketAddress(LOOPBACK, 0), handshakeTimeout, mostHandshakes, meters);
    opened.serve(
        new CallRequests(
            new Authenticator(tokens, cluster.clock, 1000),
            cluster.audit,
            cluster.placement,
            cluster.recovery,
            cluster.cancellations,
            cluster.samples,
            11,
            12),
        new Relay(cluster.leases, meters));
    return opened;
  }

  private static Message request(String type) {
    return Message.of(type)
        .with("protocol.min", 1)
        .with("protocol.max", 1)
        .with("token", "secret")
        .with("lease", "job")
        .with("pid", 1)
        .with("host", "host")
        .with("program", "program");
  }

  private static Socket connect(CallPort port) throws IOException {
    return new Socket(LOOPBACK, port.port());
  }

  private Message ask(Message request) throws IOException {
    try (Socket socket = connect(port)) {
      socket.getOutputStream().write(request.encode());
      return Message.read(socket.getInputStream());
    }
  }
}
