package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a program and its user are told when something fails or moves. */
class RecoveryTest {
  private final BreakableCluster cluster = BreakableCluster.shared();

  @Test
  void theCommandMigratesALease() {
    try (Guest guest = holding(holder())) {
      Service node = guest.awaitProtected().node();

      cluster.yonder("migrate", guest.leaseName).assertSuccess();

      assertThat(guest.awaitProtected().node()).isNotSameAs(node);
      assertThat(guest.program.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  @Test
  void aCheckpointKeepsTheTimeBetweenEvents() {
    try (Guest guest = new Guest(cluster, unruly())) {
      guest.program.send("times\n").awaitOutput("times: cudaSuccess");
      guest.awaitProtected();
      cluster.operator.checkpoint(guest.leaseName);

      guest.awaitProtected().kill();

      List<String> lines = guest.program.send("times\n").finish().output().lines().toList();
      assertThat(Double.parseDouble(lines.get(2)))
          .isGreaterThanOrEqualTo(50)
          .isCloseTo(Double.parseDouble(lines.get(0)), within(0.05));
    }
  }

  @Test
  void aKernelsOwnFaultGoesToTheProgramAndIsNotReplayed() {
    try (Guest guest = new Guest(cluster, unruly())) {
      guest.program.send("fault wait\n").awaitOutput("wait: ");

      assertThat(guest.program.output())
          .isEqualTo("fault: cudaErrorIllegalAddress\nwait: cudaErrorIllegalAddress\n");
      assertThat(guest.lease().get("failovers").asLong()).isZero();
      guest.program.finish().assertSuccess();
    }
  }

  @Test
  void aReadBackThatReplaysDifferentlyIsReportedAndTheProgramGoesOn() {
    try (Guest guest = new Guest(cluster, unruly())) {
      guest.program.send("clock\n").awaitOutput("clock: cudaSuccess");

      guest.awaitProtected().kill();

      guest
          .program
          .send("clock wait\n")
          .awaitOutput("wait: cudaSuccess")
          .awaitError("not deterministic");
      guest.awaitLease("marked", lease -> lease.path("replayDifferences").asLong(0) == 1);
      guest.program.finish().assertSuccess();
    }
  }

  @Test
  void underStrictReplayThatDifferenceIsAnError() {
    try (Guest guest = new Guest(cluster, unruly().with("YONDER_STRICT_REPLAY", 1))) {
      guest.program.send("clock\n").awaitOutput("clock: cudaSuccess");

      guest.awaitProtected().kill();

      Result result = guest.program.send("clock wait\n").finish();
      assertThat(result.output()).contains("wait: cudaError");
      assertThat(result.errors()).contains("replay is strict");
    }
  }

  @Test
  void withNoGpuFreeAProgramSaysThatItWaitsAndThenCarriesOn() throws IOException {
    try (Guest guest = holding(holder());
        Guest neighbour = holding(holder())) {
      Service node = guest.awaitProtected().node();

      node.kill();

      guest.program.send("\n").awaitError("waiting to carry on");
      guest.awaitLease("suspended", lease -> lease.path("state").asString("").equals("suspended"));
      node.start();
      assertThat(guest.program.finish().assertSuccess().output()).isEqualTo("holding\nok\n");
      neighbour.program.finish().assertSuccess();
      node.awaitReady();
    }
  }

  @Test
  void aDrainMovesALeaseAndKeepsNewOnesAwayUntilItIsUndone() {
    try (Guest guest = holding(holder())) {
      String drained = guest.awaitProtected().node().name();

      cluster.yonder("drain", drained).assertSuccess();

      assertThat(guest.awaitProtected().node().name()).isNotEqualTo(drained);
      assertThat(cluster.program(Programs.holder()).run().assertStatus(1).errors()).contains("GPU");
      cluster.yonder("drain", drained, "--undo").assertSuccess();
      cluster.program(Programs.holder()).run().assertSuccess();
      assertThat(guest.program.send("\n").finish().assertSuccess().output()).endsWith("ok\n");
    }
  }

  @Test
  void aNodeThatIsAskedToStopHandsOverItsLease() throws IOException {
    try (Guest guest = holding(holder())) {
      Service node = guest.awaitProtected().node();

      node.process().signal("TERM").awaitExit();

      guest.program.send("\n").awaitOutput("ok\n");
      assertThat(guest.awaitProtected().node()).isNotSameAs(node);
      assertThat(guest.lease().get("failovers").asLong()).isZero();
      node.restart();
    }
  }

  @Test
  void aJournalIsDeletedWhenItsProgramExitsOrIsKilled() {
    Path journals = cluster.folder.resolve("journal/clients");
    try (Guest exiting = holding(holder());
        Guest killed = holding(holder())) {
      cluster.yonder("checkpoint", exiting.leaseName).assertSuccess();
      Waits.eventually().untilAsserted(() -> assertThat(journals.toFile().list()).hasSize(2));

      exiting.program.finish().assertSuccess();
      killed.program.close();

      Waits.eventually().untilAsserted(() -> assertThat(journals).isEmptyDirectory());
    }
  }

  @Test
  void withNoJournalAKilledWorkerIsAnError() {
    try (Guest guest = holding(holder().with("YONDER_NO_JOURNAL", 1))) {
      assertThat(guest.lease().get("protected").asBoolean()).isFalse();

      guest.awaitWorker().kill();

      Result result = guest.program.send("\n").finish().assertStatus(1);
      assertThat(result.output()).contains("failed with");
      assertThat(result.errors()).startsWith("yonder: ");
    }
  }

  private Command unruly() {
    return cluster.program(Programs.cuda("unruly.cu"));
  }

  private Command holder() {
    return cluster.program(Programs.holder());
  }

  private Guest holding(Command holder) {
    Guest guest = new Guest(cluster, holder);
    guest.program.awaitOutput("holding\n");
    return guest;
  }
}
