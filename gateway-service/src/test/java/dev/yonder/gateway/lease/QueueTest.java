package dev.yonder.gateway.lease;

import static dev.yonder.gateway.lease.Programs.priority;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.TenantInfo;
import io.grpc.StatusException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class QueueTest {
  @AutoClose private final TestCluster cluster = new TestCluster();
  private final Programs programs = new Programs(cluster);

  @BeforeEach
  void oneGpuAndTwoTenants() throws StatusException {
    cluster.addNode("n1");
    programs.addTenant("a", Tenants.NO_QUOTA);
    programs.addTenant("b", Tenants.NO_QUOTA);
  }

  @Test
  void priorityGoesFirstThenTenantsTakeTurnsThenTheOldest() throws Exception {
    for (String name : List.of("a-1", "a-2", "a-3", "a-4", "b-1", "b-2")) {
      programs.submit(name, priority(0));
    }
    programs.submit("a-urgent", priority(1));
    List<String> order = List.of("a-urgent", "b-1", "a-2", "b-2", "a-3", "a-4");
    assertThat(cluster.scheduler.queue())
        .extracting(place -> place.waiter().name())
        .startsWith("a-urgent", "b-1");

    for (int turn = 0; turn < order.size(); turn++) {
      programs.exit(programs.started.getLast());
      programs.askAll();
    }

    assertThat(programs.started.subList(1, 7)).isEqualTo(order);
    assertThat(programs.told.get("a-4")).startsWith("number 1 in line");
    assertThat(cluster.scheduler.queue()).isEmpty();
  }

  @Test
  void aTenantAtItsQuotaWaitsAndHoldsNobodyUp() throws Exception {
    cluster.addNode("n2");
    programs.addTenant("a", 1);
    programs.submit("a-1", priority(0));
    programs.submit("a-2", priority(0));
    programs.submit("b-1", priority(0));

    assertThat(programs.started).containsExactly("a-1", "b-1");
    assertThat(programs.told.get("a-2")).contains("tenant a holds 1 of the 1 GPUs of its quota");
  }

  @Test
  void aSuspendedLeaseResumesOnlyWithinItsQuota() throws Exception {
    cluster.addNode("n2");
    programs.addTenant("a", 1);
    programs.submit("a-1", priority(0));
    Grant idle = programs.workerEnds("a-1", Ending.ENDING_SUSPENDED);
    programs.submit("a-2", priority(0));

    assertThat(programs.resume(idle)).isFalse();
    assertThat(programs.told.get("a-1")).contains("quota");
    programs.exit("a-2");
    assertThat(programs.resume(idle)).isTrue();
  }

  @Test
  void aFreedGpuIsKeptForTheQueueUntilItsWaiterFallsSilent() throws Exception {
    programs.submit("a-1", priority(0));
    programs.submit("a-2", priority(0));
    programs.exit("a-1");
    Hello late = TestCluster.hello("a", "a-late", priority(0));

    assertThatThrownBy(() -> cluster.placement.place(late)).hasMessageContaining("waiting");
    cluster.sleep(Reservations.PLACE_IN_LINE);
    assertThat(cluster.placement.place(late).lease().name()).isEqualTo("a-late");
  }

  @Test
  void aWaiterKeepsItsPlaceOverAnAbsenceAndIsRefusedWhenItsTimeIsUp() throws Exception {
    for (String name : List.of("a-1", "a-2", "a-3")) {
      programs.submit(name, priority(0));
    }
    cluster.sleep(Duration.ofMinutes(5));
    programs.askAll();
    assertThat(cluster.scheduler.queue())
        .extracting(place -> place.waiter().name())
        .containsExactly("a-2", "a-3");

    cluster.sleep(Duration.ofMinutes(55));
    assertThatThrownBy(() -> programs.ask("a-2"))
        .hasMessageContainingAll("has waited for 1h", "1 of 1 leased");
  }

  @Test
  void aStandbyRequestKeepsItsFirstGpuUntilItHasTwo() throws Exception {
    cluster.addNode("n2");
    programs.submit("a-1", priority(0));
    programs.submit("b-pair", TestCluster.STANDBY);
    programs.submit("a-2", priority(0));
    programs.exit("a-1");
    programs.ask("b-pair");

    assertThat(programs.started).containsExactly("a-1", "b-pair");
  }

  @Test
  void aCancelledWaiterIsToldSoAndItsNameCanBeUsedAgain() throws Exception {
    programs.submit("a-1", priority(0));
    programs.submit("a-2", priority(0));
    cluster.sleep(Duration.ofMillis(1));
    assertThatThrownBy(() -> cluster.cancellations.cancel("b", "a-2", "eve"))
        .hasMessageContaining("no live lease");

    cluster.cancellations.cancel("a", "a-2", "bob");

    assertThatThrownBy(() -> programs.ask("a-2")).hasMessage("lease 'a-2' was cancelled by bob");
    programs.submit("a-2", priority(0));
    assertThat(cluster.scheduler.queue()).hasSize(1);
  }

  @Test
  void aLeaseEndsAtItsGreatestTimeWithoutCountingItsSuspension() throws Exception {
    cluster.tenants.save(TenantInfo.newBuilder().setName("a").setMaxLeaseSeconds(120).build());
    programs.submit("a-1", priority(0));
    cluster.sleep(Duration.ofMinutes(1));
    Grant idle = programs.workerEnds("a-1", Ending.ENDING_SUSPENDED);
    cluster.sleep(Duration.ofMinutes(5));
    programs.resume(idle);

    cluster.sleep(Duration.ofSeconds(59));
    cluster.keeper.keep();
    assertThat(cluster.orders).isEmpty();
    cluster.sleep(Duration.ofSeconds(1));
    cluster.keeper.keep();
    assertThat(cluster.orders).containsExactly("evict n1 2");
    assertThat(cluster.nodes.gpus()).as("until the worker has gone").allMatch(OfferedGpu::leased);
    programs.workerEnds("a-1", Ending.ENDING_UNEXPLAINED);
    assertThat(programs.resume(idle)).isFalse();
    cluster.keeper.keep();

    assertThat(cluster.leaseStore.live("a")).isEmpty();
    assertThat(programs.told.get("a-1")).contains("held a GPU for 2m");
  }

  @Test
  void aStandbyRequestDoesNotKeepAGpuThatIsTheOnlyOneOfItsModel() throws Exception {
    cluster.addNode("n2");
    programs.submit("a-1", priority(0));
    programs.submit("a-2", priority(0));
    var odd = TestCluster.offer("n0", "first");
    odd.getGpusBuilder(0).setName("Odd GPU");
    cluster.tracker.register(odd.build());

    programs.submit("b-pair", TestCluster.STANDBY);
    programs.submit("a-3", priority(0));

    assertThat(programs.started).endsWith("a-3");
  }
}
