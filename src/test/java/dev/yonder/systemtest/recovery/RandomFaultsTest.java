package dev.yonder.systemtest.recovery;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/**
 * Random programs under random faults. A seed fixes the programs, the faults, their order and the
 * pauses before them. The very call that a fault lands on also depends on the machine's timing.
 */
class RandomFaultsTest {
  private static final long SEED = Long.getLong("yonder.faults.seed", 1);
  private static final int COUNT = Integer.getInteger("yonder.faults.count", 40);

  @Test
  void everyResultIsRightWhateverFails() throws IOException {
    Path program = Programs.cuda("random_work.cu");
    try (BreakableCluster cluster = new BreakableCluster(/* checkpointSeconds= */ 1)) {
      try {
        for (Episode episode : Episode.plan(SEED, COUNT)) {
          play(cluster, program, episode);
        }
      } catch (Exception | AssertionError e) {
        throw new AssertionError(
            "To replay this, pass -Dyonder.faults.seed=%d -Dyonder.faults.count=%d. Logs: %s"
                .formatted(SEED, COUNT, cluster.folder),
            e);
      }
    }
  }

  private static void play(BreakableCluster cluster, Path program, Episode episode)
      throws IOException, InterruptedException {
    log(cluster, episode.toString());
    try (Wiretap wiretap = new Wiretap(cluster.callPort, UnaryOperator.identity())) {
      Command command = cluster.program(program, episode.seed());
      if (episode.relayed()) {
        command.with("YONDER_SERVER", wiretap.address()).with("YONDER_RELAY", 1);
      }
      try (Guest guest = new Guest(cluster, command)) {
        Saboteur saboteur =
            new Saboteur(cluster, guest, wiretap, episode.seed(), event -> log(cluster, event));
        for (Fault fault : episode.faults()) {
          saboteur.inflict(fault);
        }
        log(cluster, guest.lease() + "\n" + guest.program.errors());
        assertThat(guest.program.finish().assertSuccess().output())
            .contains("all results are right");
      }
    }
    cluster.awaitNoLeases();
  }

  private static void log(BreakableCluster cluster, String event) {
    try {
      Files.writeString(
          cluster.folder.resolve("faults.log"), Instant.now() + " " + event + "\n", CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
