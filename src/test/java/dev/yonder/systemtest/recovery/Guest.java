package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.Waits;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** A program under a lease, and the worker that serves it. */
final class Guest implements AutoCloseable {
  /** A worker's process, and the node that started it. */
  record Worker(Service node, ProcessHandle process) {
    void kill() {
      process.destroyForcibly();
      Waits.eventually().until(() -> !Processes.isRunning(process));
    }

    void signal(String name) {
      Command.of("sh", "-c", "kill -s \"$0\" \"$1\"", name, process.pid()).run();
    }
  }

  final String leaseName;
  final Running program;

  private final BreakableCluster cluster;

  Guest(BreakableCluster cluster, Command command) {
    this(cluster, command, "test-" + UUID.randomUUID());
  }

  Guest(BreakableCluster cluster, Command command, String leaseName) {
    this.leaseName = leaseName;
    this.cluster = cluster;
    program = command.with("YONDER_LEASE", leaseName).start();
  }

  /** Fails as soon as the program ends. */
  JsonNode awaitLease(String description, Predicate<JsonNode> condition) {
    return Waits.eventually()
        .pollInterval(Duration.ofMillis(100))
        .alias("the lease is " + description)
        .failFast(program::assertRunning)
        .until(this::lease, condition);
  }

  /** Its worker, once the loss of that can be survived. */
  Worker awaitProtected() {
    awaitLease(
        "active and protected",
        lease ->
            lease.path("state").asString("").equals("active")
                && lease.path("protected").asBoolean()
                && workerOf(lease).isPresent());
    return awaitWorker();
  }

  /** Its worker, which may still be restoring. */
  Worker awaitWorker() {
    JsonNode served = awaitLease("served", lease -> workerOf(lease).isPresent());
    return workerOf(served).orElseGet(this::awaitWorker);
  }

  /** The standby of its lease's only client, once that could take over. */
  Worker awaitStandby() {
    JsonNode followed =
        awaitLease(
            "followed by a standby",
            lease ->
                lease.at("/standby/state").asString("").equals("following")
                    && find(lease.at("/standby/workers/0")).isPresent());
    return find(followed.at("/standby/workers/0")).orElseGet(this::awaitStandby);
  }

  void assertReplaysAgreed() {
    assertThat(program.errors()).doesNotContain("not deterministic");
    assertThat(lease().path("replayDifferences").asLong(-1)).isZero();
  }

  JsonNode lease() {
    return cluster.leases().stream()
        .filter(lease -> lease.get("name").asString().equals(leaseName))
        .findFirst()
        .orElse(MissingNode.getInstance());
  }

  @Override
  public void close() {
    program.close();
  }

  private Optional<Worker> workerOf(JsonNode lease) {
    return lease
        .path("workers")
        .valueStream()
        .filter(worker -> worker.at("/client/pid").asLong(-1) == program.pid())
        .findFirst()
        .flatMap(this::find);
  }

  /** Looks among the nodes' children, so that a stale id can never name a stranger. */
  private Optional<Worker> find(JsonNode worker) {
    return ProcessHandle.of(worker.path("pid").asLong(-1))
        .filter(Processes::isRunning)
        .flatMap(
            process ->
                cluster.nodes.stream()
                    .filter(node -> node.isParentOf(process))
                    .findFirst()
                    .map(node -> new Worker(node, process)));
  }
}
