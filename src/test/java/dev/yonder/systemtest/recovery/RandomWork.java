package dev.yonder.systemtest.recovery;

import static java.util.Comparator.comparing;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Waits;
import java.nio.file.Path;
import java.util.List;

/** A running {@code random_work.cu}. */
record RandomWork(Guest guest, long seed) {
  /** More than the program could finish with the replies that it has already been sent. */
  private static final int PROOF_ROUNDS = 2;

  /** These outlast the pause before a fault. */
  private static final int BUSY_ROUNDS = 10;

  static Path program() {
    return Programs.cuda("random_work.cu");
  }

  /** Sets it going for a while. */
  void go() {
    guest.program.send("go " + BUSY_ROUNDS + "\n");
  }

  /** Returns when it has run some more rounds, and rests. */
  void awaitProgress() {
    long goal = count("round ") + PROOF_ROUNDS;
    guest.program.send("go " + PROOF_ROUNDS + "\n");
    Waits.eventually()
        .alias("the program rests after round " + goal)
        .failFast(guest.program::assertRunning)
        .until(() -> count("round ") >= goal && isResting());
  }

  /** The first connection if {@code which} is 1, the second if 2, and both if 3. */
  void cut(int which) {
    obey("cut " + which, "cut ");
  }

  void finish() {
    guest.program.finish().assertSuccess();
  }

  /** Once it has finished, runs as many rounds again. */
  void assertEqualsAnUndisturbedRun(BreakableCluster cluster) {
    String output = guest.program.output();
    cluster.awaitNoLeases();
    String undisturbed =
        cluster.program(program(), seed, count("round ")).run().assertSuccess().output();
    assertThat(output).contains("thread 0, line 1:", "all results are right");
    assertThat(results(output)).containsExactlyElementsOf(results(undisturbed));
  }

  /** What a kernel printed may come later, as it does natively when only queries have followed. */
  private boolean isResting() {
    return guest.program.output().replaceAll("(?m)^thread .*\n", "").endsWith("resting\n");
  }

  private void obey(String command, String answer) {
    long answers = count(answer);
    guest.program.send(command + "\n");
    Waits.eventually().failFast(guest.program::assertRunning).until(() -> count(answer) > answers);
  }

  private long count(String start) {
    return guest.program.output().lines().filter(line -> line.startsWith(start)).count();
  }

  /** Each thread's lines in their order, and all else that is not about the run's pace. */
  private static List<String> results(String output) {
    return output
        .lines()
        .filter(line -> !line.matches("round \\d+|resting|cut \\d+"))
        .sorted(comparing(line -> line.replaceFirst(",.*", "")))
        .toList();
  }
}
