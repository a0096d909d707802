package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Waits;
import dev.yonder.systemtest.fixture.Wiretap;
import dev.yonder.systemtest.recovery.Guest.Worker;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Inflicts faults on one lease's programs, and mends the cluster after each. The programs rest
 * between faults, to leave the processors to the JVMs that are starting.
 */
final class Saboteur {
  private static final Set<Fault> SPARING_THE_WORKER =
      Set.of(
          Fault.DIRECT_CONNECTION_CUT,
          Fault.RELAYED_CONNECTION_CUT,
          Fault.STANDBY_KILLED,
          Fault.GATEWAY_KILLED,
          Fault.JOURNAL_KILLED);

  private final BreakableCluster cluster;
  private final List<RandomWork> programs;
  private final Setting setting;
  private final String lease;
  private final Wiretap wiretap;
  private final Random random;
  private final Consumer<String> log;

  Saboteur(
      BreakableCluster cluster,
      Episode episode,
      List<RandomWork> programs,
      Wiretap wiretap,
      Consumer<String> log) {
    this.cluster = cluster;
    this.programs = programs;
    this.setting = episode.setting();
    this.lease = programs.getFirst().guest().leaseName;
    this.wiretap = wiretap;
    this.random = new Random(episode.seed());
    this.log = log;
  }

  /** Returns when every program has been seen to carry on. */
  void inflict(Fault fault) throws IOException, InterruptedException {
    RandomWork victim = programs.get(random.nextInt(programs.size()));
    Guest guest = victim.guest();
    Worker worker = setting.isJournaled() ? prepare(guest) : guest.awaitWorker();
    programs.forEach(RandomWork::go);
    pauseUpTo(150);
    log.accept(
        "%s, with worker %d on %s".formatted(fault, worker.process().pid(), worker.node().name()));
    switch (fault) {
      case WORKER_KILLED -> worker.kill();
      case WORKER_KILLED_DURING_RECOVERY -> awaitRecovery(guest, worker).kill();
      case WORKER_KILLED_DURING_CHECKPOINT ->
          during(cluster.operator::checkpoint, 60, worker::kill);
      case WORKER_PAUSED -> pauseWorker(worker);
      case DIRECT_CONNECTION_CUT -> victim.cut(1 + random.nextInt(3));
      case RELAYED_CONNECTION_CUT -> cutRelay(victim);
      case CONNECTION_CUT_DURING_RECOVERY -> {
        awaitRecovery(guest, worker);
        victim.cut(3);
      }
      case SOURCE_KILLED_DURING_MIGRATION -> during(cluster.operator::migrate, 300, worker::kill);
      case TARGET_KILLED_DURING_MIGRATION -> killTarget(worker);
      case STANDBY_KILLED -> guest.awaitStandby().kill();
      case STANDBY_AND_WORKER_KILLED -> killWithStandby(guest, worker);
      case SERVICE_KILLED_WHILE_SUSPENDED -> killWhileSuspended(worker);
      case NODE_KILLED -> killNode(worker.node());
      case NODE_AND_WORKER_PAUSED -> pauseNode(worker);
      case GATEWAY_KILLED -> restart(cluster.gateway);
      case JOURNAL_KILLED -> restart(cluster.journal);
      case JOURNAL_AND_WORKER_KILLED -> killWithJournal(worker);
      case JOURNAL_OVER_ITS_LIMIT -> limitJournal(guest);
      case DISK_FULL -> fillDisk(guest);
    }
    awaitProgress();
    cluster.awaitNodes();
    // A relayed client may find the gateway back just as it asks for another worker.
    boolean raced = fault == Fault.GATEWAY_KILLED && setting == Setting.RELAYED;
    if (SPARING_THE_WORKER.contains(fault) && !raced) {
      assertThat(guest.awaitWorker().process()).as("the worker").isEqualTo(worker.process());
    }
    programs.forEach(program -> program.guest().assertReplaysAgreed());
  }

  void awaitProgress() {
    programs.forEach(RandomWork::awaitProgress);
  }

  /** Returns the worker, once the fault has to be survived. */
  private Worker prepare(Guest guest) {
    switch (random.nextInt(32)) {
      case 0, 1, 2, 3, 4 -> checkpoint(guest);
      case 5 -> migrate(guest);
      default -> {}
    }
    if (setting == Setting.STANDBY) {
      guest.awaitStandby();
    }
    return guest.awaitProtected();
  }

  private void checkpoint(Guest guest) {
    guest.awaitProtected();
    log.accept("checkpoint");
    programs.forEach(RandomWork::go);
    cluster.operator.checkpoint(lease);
  }

  private void migrate(Guest guest) {
    String before = guest.awaitProtected().node().name();
    log.accept("migrate");
    programs.forEach(RandomWork::go);
    Waits.eventually().alias("the lease moves").until(() -> tryToMigrate(guest));
    assertThat(guest.awaitProtected().node().name()).isNotEqualTo(before);
  }

  /** On a busy machine the other node may take over a second to answer, and be passed over. */
  private boolean tryToMigrate(Guest guest) {
    try {
      cluster.operator.migrate(lease);
      return true;
    } catch (IllegalStateException e) {
      assertThat(e).hasMessageContaining("it has stayed");
      guest.awaitProtected();
      return false;
    }
  }

  /** Kills a worker, and returns its successor at some point of restoring. */
  private Worker awaitRecovery(Guest guest, Worker worker) throws InterruptedException {
    worker.kill();
    Worker successor = guest.awaitWorker();
    pauseUpTo(500);
    return successor;
  }

  /** The request may succeed or be refused, but it must be answered. */
  private void during(Consumer<String> request, int withinMs, Runnable fault)
      throws InterruptedException {
    CompletableFuture<String> outcome =
        CompletableFuture.runAsync(() -> request.accept(lease), Thread.ofPlatform()::start)
            .handle((_, refusal) -> refusal == null ? "done" : refusal.toString());
    pauseUpTo(withinMs);
    fault.run();
    log.accept(outcome.join());
    assertThat(outcome.join()).doesNotContain("no answer within");
  }

  private void cutRelay(RandomWork victim) throws IOException {
    switch (random.nextInt(3)) {
      case 0 -> wiretap.cut();
      case 1 -> wiretap.cutSilently();
      default -> victim.cut(1 + random.nextInt(3));
    }
  }

  /** The target is among the workers that the other node has ready. */
  private void killTarget(Worker source) throws InterruptedException {
    List<ProcessHandle> spares =
        cluster.nodes.stream()
            .filter(node -> !node.equals(source.node()))
            .flatMap(node -> node.awaitChildren().stream())
            .toList();
    during(cluster.operator::migrate, 600, () -> spares.forEach(ProcessHandle::destroyForcibly));
  }

  /** The worker dies before, while or after it hands its state to the next standby. */
  private void killWithStandby(Guest guest, Worker worker) throws InterruptedException {
    guest.awaitStandby().kill();
    pauseUpTo(2000);
    worker.kill();
  }

  private void killWhileSuspended(Worker worker) throws IOException {
    awaitProgress();
    cluster.operator.suspend(lease);
    Processes.awaitEnd(List.of(worker.process()));
    List.of(cluster.gateway, cluster.journal, worker.node()).get(random.nextInt(3)).restart();
  }

  private void killNode(Service node) throws IOException {
    node.kill();
    awaitProgress();
    node.start().awaitReady();
  }

  private void restart(Service service) throws IOException {
    service.kill();
    programs.forEach(RandomWork::go);
    service.start().awaitReady();
  }

  private void killWithJournal(Worker worker) throws IOException {
    cluster.journal.kill();
    worker.kill();
    cluster.journal.start().awaitReady();
  }

  private void limitJournal(Guest guest) throws IOException {
    cluster.journal.restart("--max-bytes=1B");
    awaitGap(guest);
    cluster.journal.restart();
    killAfterGap(guest);
  }

  private void fillDisk(Guest guest) throws IOException {
    cluster.fillDisk(random.nextInt(100_000));
    awaitGap(guest);
    cluster.freeDisk();
    killAfterGap(guest);
  }

  private void awaitGap(Guest guest) {
    guest.awaitLease(
        "unprotected",
        shown -> {
          programs.forEach(RandomWork::go);
          return shown.path("unprotectedReason").asString("").contains("full");
        });
    awaitProgress();
  }

  /** This shows that the checkpoint after the gap is a good one. */
  private void killAfterGap(Guest guest) {
    guest.awaitProtected();
    cluster.operator.checkpoint(lease);
    guest.awaitProtected().kill();
  }

  private void pauseWorker(Worker worker) {
    worker.signal("STOP");
    awaitProgress();
    worker.signal("CONT");
    Processes.awaitEnd(List.of(worker.process()));
  }

  /** A node that is awake kills its old worker. Here the worker wakes, and must be fenced off. */
  private void pauseNode(Worker worker) {
    List<Worker> workers = programs.stream().map(each -> each.guest().awaitWorker()).toList();
    worker.node().process().signal("STOP");
    workers.forEach(each -> each.signal("STOP"));
    awaitProgress();
    workers.forEach(each -> each.signal("CONT"));
    awaitProgress();
    worker.node().process().signal("CONT");
    Processes.awaitEnd(workers.stream().map(Worker::process).toList());
  }

  private void pauseUpTo(int milliseconds) throws InterruptedException {
    Thread.sleep(random.nextInt(milliseconds));
  }
}
