package dev.yonder.gateway.lease;

import static dev.yonder.gateway.TestCluster.TENANT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.TenantInfo;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DuplicateKeyException;

class PlacementTest {
  @AutoClose private final TestCluster cluster = new TestCluster();

  @Test
  void processesWithOneNameShareALeaseAndTakeTheSmallestFreePart() throws Exception {
    NodeIdentity node = cluster.addNode("n1");
    Grant first = cluster.place("job");
    Grant second = cluster.place("job");
    Grant third = cluster.place("job");
    cluster.tracker.heartbeat(cluster.report(node, first, third));
    Grant fourth = cluster.place("job");

    List<Grant> all = List.of(first, second, third, fourth);
    assertThat(all).extracting(grant -> grant.client().part()).containsExactly(0, 1, 2, 1);
    assertThat(all).extracting(grant -> grant.lease().id()).containsOnly(first.lease().id());
    assertThat(all).extracting(Grant::ticket).doesNotHaveDuplicates();
  }

  @Test
  void anotherTenantsLeaseOfTheSameNameIsNotJoined() throws Exception {
    cluster.addNode("n1");
    cluster.addNode("n2");
    cluster.database.sql("INSERT INTO tenants (id) VALUES ('other')").update();
    Grant ours = cluster.place("job");
    Grant theirs =
        cluster.placement.place(TestCluster.hello("other", "job", TestCluster.NO_JOURNAL));
    assertThat(theirs.lease().nodeId()).isNotEqualTo(ours.lease().nodeId());
    assertThat(cluster.admitted.getLast().getTenant()).isEqualTo("other");
    assertThat(cluster.leaseStore.live("other")).containsExactly(theirs.lease());
  }

  @Test
  void aLeaseHasALimitedNumberOfProcesses() throws Exception {
    cluster.addNode("n1");
    for (int part = 0; part < Reservations.PARTS; part++) {
      cluster.place("job");
    }
    assertRefused("job", RefusalCode.UNAVAILABLE, "40 processes");
  }

  @Test
  void withNoGpuFreeItWaitsBrieflyAndThenSaysWhy() throws Exception {
    assertRefused("job", RefusalCode.NO_GPU, "no ready node");
    cluster.addNode("n1");
    cluster.place("holder");
    Instant start = cluster.clock.instant();
    assertRefused("job", RefusalCode.NO_GPU, "1 of 1 leased");
    assertThat(Duration.between(start, cluster.clock.instant())).isEqualTo(Placement.PATIENCE);
  }

  @Test
  void aGpuThatIsFreedDuringTheWaitIsGiven() throws Exception {
    NodeIdentity node = cluster.addNode("n1");
    cluster.place("previous");
    cluster.duringSleep = () -> cluster.leases.reconcile(cluster.report(node));
    cluster.place("next");
    assertThat(cluster.liveLeases()).containsExactly("next");
  }

  @Test
  void aNodeThatDoesNotAnswerIsPassedOverAndKeepsNoLease() throws Exception {
    cluster.addNode("n1");
    cluster.addNode("n2");
    cluster.unreachable.add("n1");
    assertThat(cluster.place("a").lease().nodeId()).isEqualTo("n2");
    assertRefused("b", RefusalCode.UNAVAILABLE, "cannot reach node n1");
    assertThat(cluster.liveLeases()).containsExactly("a");
  }

  @Test
  void aRealGpuIsPreferredToASimulatedOne() throws Exception {
    var simulated = TestCluster.offer("a-simulated", "first");
    simulated.getGpusBuilder(0).setSimulated(true);
    cluster.tracker.register(simulated.build());
    cluster.addNode("b-real");
    assertThat(cluster.place("job").lease().nodeId()).isEqualTo("b-real");
    assertThat(cluster.placement.preview(TENANT, "job", Terms.USUAL).orElseThrow().getSimulated())
        .isFalse();
    assertThat(cluster.placement.preview(TENANT, "next", Terms.USUAL).orElseThrow().getSimulated())
        .isTrue();
  }

  @Test
  void theDatabaseItselfRefusesASecondLeaseOnAGpu() throws Exception {
    cluster.addNode("n1");
    Lease held = cluster.place("a").lease();
    Lease rival =
        new Lease(
            "x",
            TENANT,
            "b",
            held.state(),
            held.nodeId(),
            held.gpuUuid(),
            held.model(),
            held.createdAt(),
            false,
            held.user(),
            held.terms(),
            null,
            false,
            "");
    assertThatThrownBy(() -> cluster.leaseStore.insert(rival))
        .isInstanceOf(DuplicateKeyException.class);
  }

  @Test
  void racingLeasesNeverShareAGpu() throws Exception {
    cluster.addNode("n1");
    cluster.addNode("n2");
    assertThat(race(index -> "job" + index))
        .extracting(grant -> grant.lease().nodeId())
        .containsExactlyInAnyOrder("n1", "n2");
  }

  @Test
  void racingLeasesNeverPassTheirQuota() throws Exception {
    for (int node = 0; node < 6; node++) {
      cluster.addNode("n" + node);
    }
    cluster.tenants.save(TenantInfo.newBuilder().setName(TENANT).setMaxGpus(2).build());

    assertThat(race(index -> "job" + index)).hasSize(2);
  }

  @Test
  void racingProcessesOfOneLeaseAllGetTheirOwnPart() throws Exception {
    cluster.addNode("n1");
    cluster.addNode("n2");
    assertThat(race(_ -> "job"))
        .extracting(grant -> grant.client().part())
        .containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5);
    assertThat(cluster.liveLeases()).containsExactly("job");
  }

  /** The grants of six placements made at once. Each has a clock that only its own waits move. */
  private List<Grant> race(IntFunction<String> name) throws InterruptedException {
    List<Callable<Grant>> racers = IntStream.range(0, 6).mapToObj(name).map(this::racer).toList();
    try (var threads = Executors.newFixedThreadPool(racers.size())) {
      List<Future<Grant>> results = threads.invokeAll(racers);
      assertThat(results)
          .filteredOn(result -> result.state() == Future.State.FAILED)
          .allSatisfy(
              result -> assertThat(result.exceptionNow()).hasMessageFindingMatch("no GPU|quota"));
      return results.stream()
          .filter(result -> result.state() == Future.State.SUCCESS)
          .map(Future::resultNow)
          .toList();
    }
  }

  private Callable<Grant> racer(String name) {
    Instant[] now = {cluster.clock.instant()};
    Placement placement =
        new Placement(
            cluster.scheduler,
            cluster.waiters,
            cluster.reservations,
            cluster.admitter,
            () -> now[0],
            pause -> now[0] = now[0].plus(pause));
    return () -> placement.place(TestCluster.hello(TENANT, name, TestCluster.NO_JOURNAL));
  }

  private void assertRefused(String name, RefusalCode code, String reason) {
    assertThatThrownBy(() -> cluster.place(name))
        .hasMessageContaining(reason)
        .isInstanceOfSatisfying(RefusedException.class, e -> assertThat(e.code()).isEqualTo(code));
  }
}
