package dev.yonder.systemtest.recovery;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/**
 * Random programs under random faults. A seed fixes the programs, the faults, their order and the
 * pauses before them. The very call that a fault lands on also depends on the machine's timing.
 */
class RandomFaultsTest {
  private static final long SEED = Long.getLong("yonder.faults.seed", 1);
  private static final int COUNT = Integer.getInteger("yonder.faults.count", 200);
  private static final int ONLY_EPISODE = Integer.getInteger("yonder.faults.episode", -1);

  /** While one waits for a time-out, another can use the processors. */
  private static final int CLUSTERS = Integer.getInteger("yonder.faults.clusters", 2);

  private final List<Episode> episodes = Episode.plan(SEED, COUNT);
  private final Queue<Episode> unplayed =
      new ConcurrentLinkedQueue<>(
          ONLY_EPISODE < 0 ? episodes : List.of(episodes.get(ONLY_EPISODE)));
  private final Map<Fault, Integer> survived = new ConcurrentSkipListMap<>();

  @Test
  void everyResultIsRightWhateverFails() throws InterruptedException, ExecutionException {
    Checkout.archiveClasses();
    RandomWork.program();
    List<Future<?>> clusters = new ArrayList<>();
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      for (int left = Math.min(CLUSTERS, unplayed.size()); left > 0; left--) {
        clusters.add(threads.submit(this::playOnANewCluster));
      }
    }
    survived.forEach((fault, count) -> System.out.printf("%4d %s%n", count, fault));
    for (Future<?> cluster : clusters) {
      cluster.get();
    }

    if (ONLY_EPISODE < 0) {
      assertThat(survived).containsOnlyKeys(Fault.values());
      assertThat(survived.values().stream().mapToInt(count -> count).sum())
          .isGreaterThanOrEqualTo(COUNT);
      assertThat(survived.get(Fault.WORKER_KILLED) + survived.get(Fault.NODE_KILLED))
          .isGreaterThanOrEqualTo(COUNT / 5);
    }
  }

  private void playOnANewCluster() {
    try (BreakableCluster cluster = new BreakableCluster(/* checkpointSeconds= */ 3)) {
      for (Episode episode; (episode = unplayed.poll()) != null; ) {
        try {
          play(cluster, episode);
        } catch (Exception | AssertionError e) {
          unplayed.clear();
          log(cluster, "failed: " + e);
          throw new AssertionError(
              ("%s. To replay this, pass -Dyonder.faults.seed=%d -Dyonder.faults.count=%d"
                      + " -Dyonder.faults.episode=%d. Logs: %s")
                  .formatted(
                      e.getMessage(), SEED, COUNT, episodes.indexOf(episode), cluster.folder),
              e);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void play(BreakableCluster cluster, Episode episode)
      throws IOException, InterruptedException {
    log(cluster, episodes.indexOf(episode) + ": " + episode);
    String lease = "test-" + UUID.randomUUID();
    List<RandomWork> programs = new ArrayList<>();
    try (Wiretap wiretap = new Wiretap(cluster.callPort, UnaryOperator.identity())) {
      for (int index = 0; index < episode.setting().clients; index++) {
        long seed = episode.seed() ^ index;
        Command command =
            cluster.program(RandomWork.program(), seed).with(episode.setting().variables);
        if (episode.setting().isRelayed()) {
          command.with("YONDER_SERVER", wiretap.address());
        }
        programs.add(new RandomWork(new Guest(cluster, command, lease), seed));
      }
      Saboteur saboteur =
          new Saboteur(cluster, episode, programs, wiretap, event -> log(cluster, event));
      saboteur.awaitProgress();
      for (Fault fault : episode.faults()) {
        try {
          saboteur.inflict(fault);
        } catch (RuntimeException | AssertionError e) {
          throw new AssertionError(fault + ": " + e, e);
        }
        survived.merge(fault, 1, Integer::sum);
      }
      log(cluster, "comparing, after " + programs.getFirst().guest().lease());
      programs.forEach(RandomWork::finish);
      for (RandomWork program : programs) {
        program.assertEqualsAnUndisturbedRun(cluster);
      }
    } finally {
      for (RandomWork program : programs) {
        program.guest().close();
        log(cluster, "the program said:\n" + program.guest().program.errors());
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
