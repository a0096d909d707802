package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tenants that want the shared cluster's one GPU. */
@Timeout(300)
class SharingTest {
  private final SimulatedCluster cluster = SimulatedCluster.shared();
  private final Path holder = Programs.holder();

  @Test
  void aTenantsProgramGivesWayToAHigherPriorityAndThenFinishes() throws IOException {
    cluster.yonder("tenant", "set", "guests").run().assertSuccess();
    String token =
        cluster
            .yonder("token", "create", "--tenant", "guests", "--user", "alice", "--expires", "1h")
            .run()
            .assertSuccess()
            .output();
    Path file =
        Files.writeString(
            Checkout.newFolder("token").resolve("token"), "\uFEFF" + token.strip() + "\r\n");
    Command guest =
        cluster.program(holder).with("YONDER_TOKEN", "").with("YONDER_TOKEN_FILE", file);

    try (Running low = guest.start().awaitOutput("holding");
        Running high =
            cluster
                .program(holder)
                .with("YONDER_WAIT", "5 min")
                .with("YONDER_PRIORITY", 1)
                .start()) {
      high.awaitError("waiting for a GPU: number 1 in line");
      high.awaitOutput("holding");
      low.send("\n").awaitError("has given way to a higher priority");

      assertThat(high.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
      assertThat(low.finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aCancelledProgramIsToldWhyWithOrWithoutAJournal(int noJournal) {
    try (Running program =
        cluster
            .program(holder)
            .with("YONDER_LEASE", "doomed")
            .with("YONDER_NO_JOURNAL", noJournal)
            .start()
            .awaitOutput("holding")) {
      cluster.yonder("cancel", "doomed").run().assertSuccess();

      assertThat(cluster.leases()).isEmpty();
      program.awaitError("lease 'doomed' was cancelled by admin");
      assertThat(program.send("\n").finish().status()).isNotZero();
    }
  }
}
