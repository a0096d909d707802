package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Waits;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A local cluster journals its programs unless they ask it not to. */
class JournalTest {
  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @Test
  void aProgramsJournalIsKeptWhileItRunsAndDeletedWhenItEnds() {
    Path journals = cluster.folder().resolve("journal/clients");
    Waits.eventually().untilAsserted(() -> assertThat(journals).isEmptyDirectory());
    try (Running client = cluster.program(Programs.holder()).start().awaitOutput("holding")) {
      Waits.eventually().untilAsserted(() -> assertThat(journals).isNotEmptyDirectory());
      client.finish().assertSuccess();
    }
    Waits.eventually().untilAsserted(() -> assertThat(journals).isEmptyDirectory());
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "1"})
  void aProgramOutlivesItsWorker(String relay) {
    try (Running client = cluster.program(Programs.holder()).with("YONDER_RELAY", relay).start()) {
      client.awaitOutput("holding").send("\n").awaitOutput("ok");
      Waits.eventually().until(() -> workerPid() > 0);
      ProcessHandle worker = ProcessHandle.of(workerPid()).orElseThrow();
      worker.destroyForcibly();
      Processes.awaitEnd(List.of(worker));

      assertThat(client.send("\n").finish().assertSuccess().output())
          .isEqualTo("holding\nok\nok\n");
    }
  }

  private long workerPid() {
    return cluster.leases().at("/0/workers/0/pid").asLong(0);
  }
}
