package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** The ways in which a program goes on without a restore, and its suspension. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ContinuityTest {
  private final BreakableCluster cluster;

  ContinuityTest() throws IOException {
    cluster = new BreakableCluster(/* checkpointSeconds= */ 600);
  }

  @BeforeEach
  void awaitAnIdleCluster() {
    cluster.awaitNoLeases();
    cluster.awaitNodes();
  }

  @AfterAll
  void stopCluster() {
    cluster.close();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aCutConnectionIsMadeAgainToTheSameWorker(int noJournal) throws IOException {
    try (Wiretap tap = new Wiretap(cluster.callPort, UnaryOperator.identity());
        Guest guest =
            holding(
                relayed()
                    .with("YONDER_SERVER", tap.address())
                    .with("YONDER_NO_JOURNAL", noJournal))) {
      Guest.Worker worker = guest.awaitWorker();

      tap.cut();

      guest.program.send("\n").awaitOutput("ok\n");
      assertThat(guest.awaitWorker()).isEqualTo(worker);
      assertThat(failovers(guest)).isZero();
      guest.program.finish().assertSuccess();
    }
  }

  @Test
  void aRestartOfTheGatewayLosesNeitherARelayedWorkerNorASuspendedProgram() throws IOException {
    try (Guest relayed = holding(relayed());
        Guest suspended = holding(holder())) {
      Guest.Worker worker = relayed.awaitProtected();
      suspended.awaitProtected();
      cluster.operator.suspend(suspended.leaseName);

      cluster.gateway.restart();

      relayed.program.send("\n").awaitOutput("ok\n");
      suspended.program.send("\n").awaitOutput("ok\n");
      assertThat(relayed.awaitWorker()).isEqualTo(worker);
      assertThat(failovers(relayed) + failovers(suspended)).isZero();
      relayed.program.finish().assertSuccess();
      suspended.program.finish().assertSuccess();
    }
  }

  @Test
  void aSuspendedProgramHoldsNoGpuAndEndsWhenItIsKilled() {
    try (Guest guest = holding(holder())) {
      Guest.Worker worker = guest.awaitProtected();
      assertThat(cluster.yonder("suspend", guest.leaseName).assertSuccess().output())
          .contains("is suspended");
      assertThat(Processes.isRunning(worker.process())).isFalse();

      try (Guest first = holding(holder());
          Guest second = holding(holder())) {
        first.program.finish().assertSuccess();
        second.program.finish().assertSuccess();
      }
    }
    cluster.awaitNoLeases();
  }

  @Test
  void aStandbyHoldsASecondGpuTakesOverAndIsReplaced() {
    try (Guest guest = holding(holder().with("YONDER_STANDBY", 1))) {
      long standby = awaitStandby(guest);
      assertThat(cluster.program(Programs.holder()).run().assertStatus(1).errors())
          .contains("2 of 2 leased");
      guest.program.send("\n").awaitOutput("ok\n");

      guest.awaitProtected().kill();

      guest.program.send("\n").awaitOutput("ok\nok\n");
      assertThat(guest.awaitProtected().process().pid()).isEqualTo(standby);
      assertThat(failovers(guest)).isEqualTo(1);

      long next = awaitStandby(guest);
      assertThat(cluster.yonder("status").assertSuccess().output())
          .contains("following, pid " + next);
      cluster.operator.migrate(guest.leaseName);
      assertThat(guest.awaitProtected().process().pid()).isEqualTo(next);
      assertThat(failovers(guest)).isEqualTo(1);
      assertThat(guest.program.send("\n").finish().assertSuccess().output())
          .endsWith("ok\nok\nok\n");
    }
  }

  @Test
  void aMigrationGoesStraightFromWorkerToWorker() {
    try (Guest guest = holding(holder())) {
      Service from = guest.awaitProtected().node();
      String client = guest.lease().at("/workers/0/client/id").asString();

      cluster.yonder("migrate", guest.leaseName).assertSuccess();

      assertThat(guest.awaitProtected().node()).isNotSameAs(from);
      assertThat(cluster.gateway.process().output())
          .containsPattern(client + " of .*, on its standby");
      assertThat(failovers(guest)).isZero();
      assertThat(guest.lease().get("standby").isNull()).isTrue();
      assertThat(guest.program.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  private static long awaitStandby(Guest guest) {
    JsonNode followed =
        guest.awaitLease(
            "followed", lease -> lease.at("/standby/state").asString("").equals("following"));
    assertThat(followed.at("/standby/node")).isNotEqualTo(followed.get("node"));
    return followed.at("/standby/workers/0/pid").asLong();
  }

  private static long failovers(Guest guest) {
    return guest.lease().get("failovers").asLong();
  }

  private Command holder() {
    return cluster.program(Programs.holder());
  }

  private Command relayed() {
    return holder().with("YONDER_RELAY", 1);
  }

  private Guest holding(Command holder) {
    Guest guest = new Guest(cluster, holder);
    guest.program.awaitOutput("holding\n");
    return guest;
  }
}
