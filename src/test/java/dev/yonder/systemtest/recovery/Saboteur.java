package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Wiretap;
import dev.yonder.systemtest.recovery.Guest.Worker;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;

/** Inflicts faults on a running {@code random_work.cu}, and mends the cluster after each. */
final class Saboteur {
  /** More than the program could finish with the replies that it has already been sent. */
  private static final int PROOF_ROUNDS = 3;

  private final BreakableCluster cluster;
  private final Guest guest;
  private final Wiretap wiretap;
  private final Random random;
  private final Consumer<String> log;

  Saboteur(
      BreakableCluster cluster, Guest guest, Wiretap wiretap, long seed, Consumer<String> log) {
    this.cluster = cluster;
    this.guest = guest;
    this.wiretap = wiretap;
    this.random = new Random(seed);
    this.log = log;
  }

  /** Returns when the program has been seen to carry on. */
  void inflict(Fault fault) throws IOException, InterruptedException {
    awaitProgress();
    switch (random.nextInt(12)) {
      case 0, 1 -> checkpoint();
      case 2 -> migrate();
      default -> {}
    }
    Worker worker = guest.awaitProtected();
    Thread.sleep(random.nextInt(200));
    log.accept(
        "%s, with worker %d on %s".formatted(fault, worker.process().pid(), worker.node().name()));
    switch (fault) {
      case WORKER_KILLED -> worker.kill();
      case CONNECTION_CUT -> cutConnections(worker);
      case WORKER_KILLED_DURING_RECOVERY -> killWithSuccessor(worker);
      case NODE_KILLED -> killNode(worker.node());
      case GATEWAY_KILLED -> cluster.gateway.restart();
      case JOURNAL_KILLED -> cluster.journal.restart();
      case JOURNAL_AND_WORKER_KILLED -> killWithJournal(worker);
      case JOURNAL_FULL -> fillJournal();
      case NODE_AND_WORKER_PAUSED -> pauseUntilReplaced(worker);
    }
    awaitProgress();
    cluster.awaitNodes();
    guest.assertReplaysAgreed();
  }

  private void checkpoint() {
    guest.awaitProtected();
    log.accept("checkpoint");
    cluster.yonder("checkpoint", guest.leaseName).assertSuccess();
  }

  private void migrate() {
    String before = guest.awaitProtected().node().name();
    log.accept("migrate");
    cluster.yonder("migrate", guest.leaseName).assertSuccess();
    assertThat(guest.awaitProtected().node().name()).isNotEqualTo(before);
  }

  private void cutConnections(Worker worker) throws IOException {
    wiretap.cut();
    Processes.awaitEnd(List.of(worker.process()));
  }

  private void killWithSuccessor(Worker worker) throws InterruptedException {
    worker.kill();
    Worker successor = guest.awaitWorker();
    Thread.sleep(random.nextInt(300));
    successor.kill();
  }

  private void killNode(Service node) throws IOException {
    node.kill();
    awaitProgress();
    node.start().awaitReady();
  }

  private void killWithJournal(Worker worker) throws IOException {
    cluster.journal.kill();
    worker.kill();
    cluster.journal.start().awaitReady();
  }

  /** Ends with a kill, to show that the checkpoint after the gap is a good one. */
  private void fillJournal() throws IOException {
    cluster.journal.restart("--max-bytes=1B");
    guest.awaitLease(
        "unprotected", lease -> lease.path("unprotectedReason").asString("").contains("journal"));
    awaitProgress();
    cluster.journal.restart();
    guest.awaitProtected().kill();
  }

  /** A node that is awake would kill its old worker. This one wakes, and must be fenced off. */
  private void pauseUntilReplaced(Worker worker) {
    worker.node().process().signal("STOP");
    worker.signal("STOP");
    awaitProgress();
    worker.signal("CONT");
    Processes.awaitEnd(List.of(worker.process()));
    worker.node().process().signal("CONT");
  }

  private void awaitProgress() {
    long rounds = guest.program.output().lines().count();
    guest.program.awaitOutput("round " + (rounds + PROOF_ROUNDS) + "\n");
  }
}
