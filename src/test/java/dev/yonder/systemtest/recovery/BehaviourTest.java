package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the programs in {@code src/test/programs/behaviour}, or with {@code -Dyonder.behaviour=a,b}
 * those two. Each checks its own results, and {@code run.sh} in that folder holds NVIDIA's driver
 * to the same expectations.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BehaviourTest {
  private static final String NAMES = System.getProperty("yonder.behaviour", ".*");

  private final BreakableCluster cluster;

  /** Compiles the later programs while the earlier ones run. */
  @AutoClose("shutdownNow")
  private final ExecutorService compiler = Executors.newSingleThreadExecutor();

  BehaviourTest() throws IOException {
    sources().forEach(source -> compiler.execute(() -> compile(source)));
    cluster = BreakableCluster.shared();
  }

  static List<String> sources() throws IOException {
    try (Stream<Path> files = Files.list(Checkout.ROOT.resolve("src/test/programs/behaviour"))) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> name.matches("(%s)(?<!_gpu)\\.cu".formatted(NAMES.replace(',', '|'))))
          .sorted()
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("sources")
  void everyCasePassesAndAgainWithAFailoverInItsMiddle(String source) {
    Path program = compile(source);
    Path plan = cluster.folder.resolve(source + ".plan");

    cluster.awaitNoLeases();
    assertPassed(cluster.program(program, "--plan", plan).run());

    cluster.awaitNoLeases();
    assertPassed(runInterrupted(cluster.program(program, "--interrupt", plan)));
  }

  private Result runInterrupted(Command program) {
    try (Guest guest = new Guest(cluster, program)) {
      int middles = 0;
      for (; reachesAnotherMiddle(guest, middles); middles++) {
        replayAndThenRestore(guest);
        guest.program.send("\n");
      }
      Result result = guest.program.finish().assertSuccess();
      assertThat(middles).as("the failovers").isPositive();
      assertThat(result.errors()).doesNotContain("not deterministic");
      return result;
    }
  }

  private static boolean reachesAnotherMiddle(Guest guest, int middles) {
    Waits.eventually().until(() -> guest.program.hasEnded() || middlesOf(guest) > middles);
    return middlesOf(guest) > middles;
  }

  private static long middlesOf(Guest guest) {
    return guest.program.output().lines().filter("middle"::equals).count();
  }

  /** The last checkpoint is from before these cases began, so all that they did is replayed. */
  private void replayAndThenRestore(Guest guest) {
    guest.awaitProtected().kill();
    guest.awaitProtected();
    cluster.operator.checkpoint(guest.leaseName);
    guest.awaitProtected().kill();
  }

  private static Path compile(String source) {
    return Programs.cuda("behaviour/" + source, "-lcuda");
  }

  private static void assertPassed(Result result) {
    assertThat(result.assertSuccess().output())
        .containsPattern("(?m)^([1-9]\\d*) of \\1 cases passed$");
  }
}
