package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Waits;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What NVML shows of a lease, and of no other. */
class NvmlTest {
  private static final String NOTHING = "used 0 of 1024 MiB;;\n";

  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @Test
  void aLeaseSeesItsOwnMemoryAndProcessesAsTheyChangeAndAnotherSeesNone() {
    try (Running watcher = watcher("watched").start()) {
      watcher.send("\n").awaitOutput(NOTHING);
      assertThat(cluster.leases()).isEmpty();

      try (Running first = holder(64);
          Running second = holder(128)) {
        String both =
            "used 192 of 1024 MiB; %1$d holder 64 %2$d holder 128; %1$d holder %2$d holder\n"
                .formatted(first.pid(), second.pid());
        Waits.eventually()
            .untilAsserted(() -> assertThat(watcher.send("\n").output()).contains(both));
        try (Running stranger = watcher("another").start()) {
          assertThat(stranger.send("\n").finish().assertSuccess().output()).endsWith(NOTHING);
        }
        first.finish().assertSuccess();
        second.finish().assertSuccess();
      }

      Waits.eventually()
          .untilAsserted(() -> assertThat(watcher.send("\n").output()).endsWith(NOTHING));
    }
  }

  @Test
  void whatItCannotAnswerIsRefusedInSilenceAndAChangeByName() {
    var result = watcher("refused").run().assertSuccess();

    assertThat(result.output())
        .isEqualTo("temperature 3, serial 3, no version 25, no device 2, change 4\n");
    assertThat(result.errors())
        .isEqualTo("yonder: nvmlDeviceSetPersistenceMode is refused: Yonder's NVML is read-only\n");
  }

  @Test
  void withoutItsGatewayItRepeatsItsLastReadingsAndSaysSo() throws IOException {
    Wiretap tap = new Wiretap(cluster, UnaryOperator.identity());
    try (Running watcher = watcher("cut").with("YONDER_SERVER", tap.address()).start()) {
      try (tap) {
        watcher.send("\n").awaitOutput(NOTHING);
      }

      Waits.eventually()
          .untilAsserted(() -> assertThat(watcher.send("\n").errors()).contains("last readings"));

      var result = watcher.finish().assertSuccess();
      assertThat(result.output()).endsWith(NOTHING + NOTHING);
      assertThat(result.errors()).containsOnlyOnce("last readings");
    }
  }

  private Command watcher(String lease) {
    return cluster.program(Programs.driver("nvml_readings.cpp")).with("YONDER_LEASE", lease);
  }

  private Running holder(int mebibytes) {
    return cluster
        .program(Programs.holder(), mebibytes)
        .with("YONDER_LEASE", "watched")
        .start()
        .awaitOutput("holding");
  }
}
