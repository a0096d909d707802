package dev.yonder.gateway.lease;

import static dev.yonder.gateway.lease.Programs.priority;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.Ending;
import io.grpc.StatusException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class PreemptionTest {
  @AutoClose private final TestCluster cluster = new TestCluster();
  private final Programs programs = new Programs(cluster);

  @BeforeEach
  void oneGpuAndTwoTenants() throws StatusException {
    cluster.addNode("n1");
    programs.addTenant("a", Tenants.NO_QUOTA);
    programs.addTenant("b", Tenants.NO_QUOTA);
  }

  @Test
  void aLowerPriorityGivesWayAndResumesBeforeItsEqualsWithNoFailover() throws Exception {
    programs.submit("a-low", priority(0));
    programs.submit("b-equal", priority(0));
    cluster.keeper.keep();
    assertThat(cluster.orders).isEmpty();

    programs.submit("b-high", priority(5));
    cluster.keeper.keep();
    cluster.keeper.keep();
    assertThat(cluster.orders).containsExactly("suspend n1 1");
    Grant low = programs.workerEnds("a-low", Ending.ENDING_SUSPENDED);
    assertThat(programs.resume(low)).isFalse();
    assertThat(programs.told.get("a-low")).contains("has given way to a higher priority");
    programs.askAll();
    programs.exit("b-high");
    programs.askAll();

    assertThat(programs.started).containsExactly("a-low", "b-high");
    assertThat(programs.resume(low)).isTrue();
    assertThat(cluster.leaseStore.live("a")).noneMatch(Lease::preempted);
    assertThat(cluster.leaseStore.counts(low.lease().id()).failovers()).isZero();
    assertThat(cluster.audit.read("a", Long.MAX_VALUE, 9))
        .extracting(AuditEntry::getAction)
        .containsExactly("lease.preempt");
  }

  @Test
  void aBusyProgramCannotTakeItsGpuBackBeforeItsNodeReports() throws Exception {
    programs.submit("a-low", priority(0));
    programs.submit("b-high", priority(5));
    cluster.keeper.keep();

    assertThat(programs.resume(programs.running().get("a-low"))).isFalse();
    programs.askAll();

    assertThat(programs.started).endsWith("b-high");
  }

  @Test
  void aNewProcessOfAPreemptedLeaseWaitsThoughItDidNotAskTo() throws Exception {
    programs.submit("a-low", priority(0));
    programs.submit("b-high", priority(5));
    cluster.keeper.keep();
    programs.workerEnds("a-low", Ending.ENDING_SUSPENDED);
    programs.askAll();

    assertThat(
            cluster.placement.placeInTurn(
                TestCluster.hello("a", "a-low", priority(0)), Duration.ZERO, Duration.ZERO))
        .isInstanceOf(Placement.Queued.class);
  }

  @Test
  void onlyAsManyGiveWayAsAreNeededTheLowestFirstAndNoneThatOptedOut() throws Exception {
    for (String node : List.of("n2", "n3", "n4")) {
      cluster.addNode(node);
    }
    programs.submit(
        "a-unwilling", new ClientOptions(true, false, false, false, priority(-2).terms()));
    programs.submit("a-bare", TestCluster.NO_JOURNAL.with(priority(-2).terms()));
    programs.submit("a-low", priority(0));
    programs.submit("a-middle", priority(1));
    programs.addTenant("b", 1);
    programs.submit("b-high", priority(5));
    programs.submit("b-beyond-quota", priority(5));

    cluster.keeper.keep();
    cluster.keeper.keep();

    assertThat(cluster.orders).containsExactly("suspend n3 1");
  }

  @Test
  void aTenantAtItsQuotaPreemptsOnlyItsOwn() throws Exception {
    cluster.addNode("n2");
    programs.addTenant("b", 1);
    programs.submit("a-lowest", priority(-1));
    programs.submit("b-low", priority(0));
    programs.submit("b-high", priority(5));

    cluster.keeper.keep();

    assertThat(cluster.orders).containsExactly("suspend n2 1");
  }

  @Test
  void oneThatCannotBeSuspendedRunsOnAndTheNextIsAsked() throws Exception {
    cluster.addNode("n2");
    programs.submit("a-low", priority(0));
    programs.submit("a-middle", priority(1));
    programs.submit("b-high", priority(5));
    cluster.workerFailure = Optional.of("a capture is open");

    cluster.keeper.keep();
    cluster.keeper.keep();

    assertThat(cluster.orders).containsExactly("suspend n1 1", "suspend n2 1");
    assertThat(cluster.leaseStore.live("a")).noneMatch(Lease::preempted);
  }

  @Test
  void aProcessThatWaitsToJoinALeaseHasNoMorePriorityThanItsTenant() throws Exception {
    programs.submit("a-job", priority(0));
    Grant first = programs.workerEnds("a-job", Ending.ENDING_SUSPENDED);
    programs.submit("b-top", priority(9));
    programs.submit("a-job", priority(100));
    cluster.leases.end(first.client(), "it has exited");

    cluster.keeper.keep();

    assertThat(cluster.scheduler.queue()).hasSize(1);
    assertThat(cluster.orders).isEmpty();
  }
}
