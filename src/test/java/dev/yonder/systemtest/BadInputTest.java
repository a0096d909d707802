package dev.yonder.systemtest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Processes.Listener;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Waits;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever goes wrong is an error with a reason, soon, and for its own client only. */
class BadInputTest {
  private static final Duration PROMISED = Duration.ofSeconds(5);
  private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");
  private static final int MOST_OF_THE_DEVICE_MIB = 700;

  private final Path holder = Programs.holder();
  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @Test
  void cuInitNamesAServerThatIsNotThere() throws IOException {
    try (Socket neverListens = new Socket()) {
      neverListens.bind(new InetSocketAddress(LOOPBACK, 0));
      String server = "127.0.0.1:" + neverListens.getLocalPort();

      assertCuInitFails(cluster.program(holder).with("YONDER_SERVER", server), server);
    }
  }

  @Test
  void cuInitNamesAServerThatNeverAnswers() throws IOException {
    try (ServerSocket silent = new ServerSocket(0, 1, LOOPBACK)) {
      String server = "127.0.0.1:" + silent.getLocalPort();

      assertCuInitFails(cluster.program(holder).with("YONDER_SERVER", server), server);
    }
  }

  @Test
  void cuInitSaysThatTheTokenIsWrong() {
    assertCuInitFails(cluster.program(holder).with("YONDER_TOKEN", "wrong"), "token");
  }

  @Test
  void cuInitSaysThatNoGpuIsFree() {
    try (Running _ = cluster.program(holder).start().awaitOutput("holding")) {
      assertCuInitFails(cluster.program(holder), "GPU");
    }
  }

  @Test
  void cuInitSaysThatTheVersionsDiffer() throws IOException {
    UnaryOperator<String> fromTheFuture =
        hello -> hello.replaceAll("(protocol\\.(min|max))=\\d", "$1=9");
    try (Wiretap tap = new Wiretap(cluster, fromTheFuture)) {
      assertCuInitFails(cluster.program(holder).with("YONDER_SERVER", tap.address()), "version");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"not a message at all", "YNDR\377\377\377\177", "YNDR\3\0\0\0abc"})
  void aBadHandshakeEndsOnlyItsOwnConnection(String bytes) throws IOException {
    try (Running bystander = cluster.program(holder).start().awaitOutput("holding")) {
      for (int port : List.of(cluster.callPort(), cluster.port("node-1", "data.port"))) {
        try (Socket socket = new Socket(LOOPBACK, port)) {
          socket.getOutputStream().write(bytes.getBytes(ISO_8859_1));
          assertThat(readUntilClosed(socket)).matches("(?s)|YNDR.*code=bad-request.*");
        }
      }
      assertThat(bystander.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  /** Whatever the header's layout, its length is then far too small or far too large. */
  @ParameterizedTest
  @ValueSource(bytes = {0, 0x7f, -1})
  void aBadFrameEndsOnlyItsOwnConnection(byte filler) throws IOException {
    byte[] frame = new byte[256];
    Arrays.fill(frame, filler);
    try (Wiretap tap = new Wiretap(cluster, UnaryOperator.identity());
        Running bystander = inOneLease(cluster.program(holder));
        Running sender =
            inOneLease(
                cluster
                    .program(holder)
                    .with("YONDER_SERVER", tap.address())
                    .with("YONDER_NO_JOURNAL", 1)
                    .with("YONDER_RELAY", 1))) {
      int firstLane = 1;
      tap.inject(firstLane, frame);

      Result broken = sender.send("\n").finish().assertStatus(1);
      assertThat(broken.output()).contains("failed");
      assertThat(broken.errors()).contains("yonder: ");
      assertThat(bystander.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "1"})
  void withNoJournalADeadWorkerIsAnErrorAndNotAHang(String relay) {
    try (Running client =
        cluster.program(holder).with("YONDER_NO_JOURNAL", 1).with("YONDER_RELAY", relay).start()) {
      client.awaitOutput("holding");
      ProcessHandle worker = worker();
      worker.destroyForcibly();
      Processes.awaitEnd(List.of(worker));

      Result result = client.send("\n").finish().assertStatus(1);
      assertThat(result.output()).contains("failed");
      assertThat(result.errors()).contains("yonder: ");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "1"})
  void aKilledClientsMemoryIsFreed(String relay) {
    ProcessHandle worker;
    try (Running client =
        cluster.program(holder, MOST_OF_THE_DEVICE_MIB).with("YONDER_RELAY", relay).start()) {
      client.awaitOutput("holding");
      worker = worker();
    }

    Waits.within(PROMISED).until(() -> !Processes.isRunning(worker) && cluster.leases().isEmpty());
    assertThat(cluster.program(holder, MOST_OF_THE_DEVICE_MIB).run().output())
        .isEqualTo("holding\n");
  }

  @Test
  void everyListenerIsOnLoopback() throws IOException {
    try (Running _ = cluster.program(holder).start().awaitOutput("holding")) {
      List<Listener> listeners = new ArrayList<>();
      for (ProcessHandle service : Processes.jvms(cluster.process().descendants())) {
        listeners.addAll(Processes.listeners(service));
      }

      assertThat(listeners).hasSizeGreaterThanOrEqualTo(7).allMatch(Listener::isLoopback);
    }
  }

  private static void assertCuInitFails(Command program, String reason) {
    Result result = program.start().finish(PROMISED).assertStatus(1);

    assertThat(result.output()).startsWith("cuInit failed");
    assertThat(result.errors()).hasLineCount(1).startsWith("yonder: ").contains(reason);
  }

  private static Running inOneLease(Command program) {
    return program.with("YONDER_LEASE", "shared").start().awaitOutput("holding");
  }

  private ProcessHandle worker() {
    Waits.eventually().until(() -> cluster.leases().at("/0/workers/0/pid").asLong(0) > 0);
    return ProcessHandle.of(cluster.leases().at("/0/workers/0/pid").asLong()).orElseThrow();
  }

  private static String readUntilClosed(Socket socket) throws IOException {
    socket.setSoTimeout((int) Waits.PATIENCE.toMillis());
    try {
      return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
    } catch (SocketException reset) {
      return "";
    }
  }
}
