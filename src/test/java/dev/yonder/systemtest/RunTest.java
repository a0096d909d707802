package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Under {@code yonder run}, a program behaves as if the user had started it. */
class RunTest {
  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @Test
  void passesOnTheStandardStreamsAndTheExitStatus() {
    Result result = shell("cat; echo warning >&2; exit 7").start().send("one\ntwo").finish();

    assertThat(result.assertStatus(7).output()).isEqualTo("one\ntwo");
    assertThat(result.errors()).isEqualTo("warning\n");
  }

  @Test
  void passesOnArgumentBytesAndOpenDescriptorsInAnyLocale() {
    String script =
        """
        exec 7<<<inherited
        "$0" run -- bash -c 'cat <&7; printf "%s|" "$@" | od -An -tx1' - $'\\303\\251\\377' '' @x
        """;
    Result result =
        Command.of("bash", "-c", script, Checkout.ROOT.resolve("yonder"))
            .with("YONDER_SERVER", cluster.variable("YONDER_SERVER"))
            .with("LC_ALL", "C")
            .run();

    assertThat(result.assertSuccess().output()).isEqualTo("inherited\n c3 a9 ff 7c 7c 40 78 7c\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "USR1", "USR2"})
  void passesOnASignalThatTheProgramHandles(String signal) {
    String script = "trap 'exit 42' " + signal + "; echo ready; while :; do sleep 0.1; done";
    try (Running run = shell(script).start().awaitOutput("ready")) {
      assertThat(run.signal(signal).awaitExit().status()).isEqualTo(42);
    }
  }

  @Test
  void reportsADeathBySignalAsAShellDoes() {
    try (Running run = shell("echo ready; exec cat").start().awaitOutput("ready")) {
      assertThat(run.signal("TERM").awaitExit().status()).isEqualTo(128 + 15);
    }
  }

  @Test
  void namesAProgramThatDoesNotExist() {
    Result result = cluster.yonder("run", "--", "no-such-program").run();

    assertThat(result.assertStatus(127).errors()).contains("yonder: cannot run no-such-program");
  }

  @Test
  void givesEachRunItsOwnLeaseUnlessOneIsNamed() {
    String first = shell("echo $YONDER_LEASE").run().output();
    String second = shell("echo $YONDER_LEASE").run().output();
    String named = shell("echo $YONDER_LEASE").with("YONDER_LEASE", "mine").run().output();

    assertThat(first).isNotBlank().isNotEqualTo(second);
    assertThat(named).isEqualTo("mine\n");
  }

  @Test
  void saysThatTheServersGpuIsSimulated() {
    assertThat(cluster.yonder("run", "--", Programs.holder()).run().errors()).contains("simulated");
  }

  @Test
  void theProcessesOfOneRunShareItsLease() {
    String twoAtOnce = "\"$0\" | { read -r first; echo $first; \"$0\" </dev/null; }";
    try (Running run = shell(twoAtOnce).arguments(Programs.holder()).start()) {
      run.awaitOutput("holding\nholding\n");

      assertThat(cluster.leases()).hasSize(1);
      run.finish().assertSuccess();
    }
  }

  @Test
  void returnsOnlyOnceTheLeaseIsReleased() {
    // The background process keeps the lease for a while after the program itself has ended.
    String script = "{ sleep 3 | \"$0\" & } 2>/dev/null | head -n 1";
    Result result = shell(script).arguments(Programs.holder()).run();

    assertThat(result.assertSuccess().output()).isEqualTo("holding\n");
    assertThat(cluster.leases()).isEmpty();
  }

  @Test
  void statsEndWithTheCountsOfCallsAndBytes() {
    Result quiet = cluster.yonder("run", "--", Programs.holder()).run();
    Result counted = cluster.yonder("run", "--stats", "--", Programs.holder()).run();

    assertThat(quiet.assertSuccess().errors()).doesNotContain("posted");
    assertThat(counted.assertSuccess().output()).isEqualTo("holding\n");
    assertThat(counted.errors()).contains("local", "posted", "awaited", "sent", "cuMemAlloc");
  }

  private Command shell(String script) {
    return cluster.yonder("run", "--", "sh", "-c", script);
  }
}
