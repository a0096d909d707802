package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class SuspensionsTest {
  private static final String TENANT = TestCluster.TENANT;

  @AutoClose private final TestCluster cluster = new TestCluster();
  private final NodeIdentity node = cluster.addNode("n1");
  private final Grant job = cluster.placeJournaled("job");

  SuspensionsTest() throws Exception {
    cluster.leases.reconcile(cluster.report(node, job));
  }

  @Test
  void anIdleLeaseGivesItsGpuBackAndItsReturnIsNoFailover() throws Exception {
    assertThat(cluster.admitted.getLast().getIdleSeconds()).isEqualTo(1800);
    keepWith(idle(job));
    assertThat(cluster.orders).containsExactly("suspend-if-idle n1 1");

    cluster.workerEnds(node, job, Ending.ENDING_SUSPENDED);

    assertThat(state()).isEqualTo(LeaseState.SUSPENDED);
    Grant other = cluster.place("other");
    assertThat(cluster.recovery.recover(TENANT, job.client().id(), 1))
        .isInstanceOf(Recovery.Waiting.class);
    cluster.workerEnds(node, other, Ending.ENDING_GOODBYE);
    assertThat(cluster.recover(job).client())
        .returns(false, Client::idle)
        .returns(false, Client::suspended);
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isZero();
  }

  @Test
  void oneClientThatIsBusyUnprotectedOrUnwillingKeepsTheGpu() throws Exception {
    Grant sibling = cluster.placeJournaled("job");
    keepWith(idle(job), TestCluster.worker(sibling));
    keepWith(idle(job), idle(sibling).setUnprotectedReason("full"));
    Grant unwilling = cluster.place("job", new ClientOptions(true, false, false, false));
    keepWith(idle(job), idle(sibling), idle(unwilling));

    assertThat(cluster.orders).isEmpty();
    assertThat(cluster.admitted.getLast().getIdleSeconds()).isZero();
  }

  @Test
  void theGpuIsFreedWhenTheLastClientThatIsAwakeEnds() throws Exception {
    Grant sibling = cluster.placeJournaled("job");
    cluster.workerEnds(node, job, Ending.ENDING_SUSPENDED, sibling);
    assertThat(state()).isEqualTo(LeaseState.ACTIVE);
    assertThat(cluster.clients.liveOf(job.lease().id())).noneMatch(Client::isRecovering);

    cluster.workerEnds(node, sibling, Ending.ENDING_GOODBYE);

    assertThat(state()).isEqualTo(LeaseState.SUSPENDED);
  }

  @Test
  void aSuspensionThatFailsIsTriedAgainEverMoreSlowly() {
    cluster.workerFailure = Optional.of("a capture is open");
    for (int second = 0; second < 15; second++) {
      keepWith(idle(job));
      cluster.sleep(Duration.ofSeconds(1));
    }
    assertThat(cluster.orders).as("at 0, 2, 6 and 14 s").hasSize(4);
    assertThat(cluster.clients.liveOf(job.lease().id())).noneMatch(Client::askedToLeave);
  }

  @Test
  void aRequestReturnsOnceTheGpuIsFreeOrSaysWhyItCannotBe() throws Exception {
    cluster.workerFailure = Optional.of("the journal is full");
    assertThatThrownBy(() -> cluster.suspensions.suspend(TENANT, "job"))
        .hasMessageContaining("the journal is full");
    assertThatThrownBy(() -> cluster.suspensions.suspend("other", "job"))
        .hasMessageContaining("no live lease");
    cluster.workerFailure = Optional.empty();
    cluster.duringSleep = () -> cluster.workerEnds(node, job, Ending.ENDING_SUSPENDED);

    assertThat(cluster.suspensions.suspend(TENANT, "job").state()).isEqualTo(LeaseState.SUSPENDED);

    cluster.duringSleep = () -> {};
    cluster.addNode("n2");
    cluster.place("job", TestCluster.STANDBY);
    assertThatThrownBy(() -> cluster.suspensions.suspend(TENANT, "job"))
        .hasMessageContaining("--standby");
  }

  @Test
  void aPresentClientStaysWithoutLimitAndASilentOneForTenMinutes() throws Exception {
    Presence presence = suspendAndAttend();
    for (int round = 0; round < 20; round++) {
      assertThat(livesFor(Duration.ofMinutes(9), cluster.leases)).isTrue();
      assertThat(presence.renew()).isTrue();
    }
    assertThat(livesFor(Duration.ofMinutes(10), cluster.leases)).isFalse();
    assertThat(presence.renew()).isFalse();
  }

  @Test
  void closingItsLatestPresenceEndsAClientInThreeSeconds() throws Exception {
    Presence old = suspendAndAttend();
    Presence latest = cluster.recovery.attend(TENANT, job.client().id(), 1);
    old.closed();
    assertThat(livesFor(Duration.ofMinutes(1), cluster.leases)).isTrue();

    latest.closed();

    assertThat(livesFor(Duration.ofSeconds(2), cluster.leases)).isTrue();
    assertThat(livesFor(Duration.ofSeconds(1), cluster.leases)).isFalse();
  }

  @Test
  void closingAPresenceMeansNothingOnceTheClientIsPlaced() throws Exception {
    Presence presence = suspendAndAttend();
    Grant resumed = cluster.recover(job);
    cluster.workerEnds(node, resumed, Ending.ENDING_UNEXPLAINED);

    presence.closed();

    assertThat(livesFor(Duration.ofMinutes(9), cluster.leases)).isTrue();
  }

  @Test
  void aClientThatExitsWhileItIsBeingPlacedAgainEndsAtOnce() throws Exception {
    Presence presence = suspendAndAttend();
    cluster.recover(job);

    presence.exited();

    assertThat(livesFor(Duration.ofSeconds(1), cluster.leases)).isFalse();
  }

  @Test
  void aPresentClientHasTenMinutesFromItsGatewaysRestart() throws Exception {
    suspendAndAttend();
    cluster.sleep(Duration.ofHours(1));
    Leases restarted = cluster.restartedLeases();

    assertThat(livesFor(Duration.ofMinutes(9), restarted)).isTrue();
    assertThat(livesFor(Duration.ofMinutes(1), restarted)).isFalse();
  }

  private Presence suspendAndAttend() throws Exception {
    Presence presence = cluster.recovery.attend(TENANT, job.client().id(), 1);
    cluster.workerEnds(node, job, Ending.ENDING_SUSPENDED);
    return presence;
  }

  private boolean livesFor(Duration time, Leases leases) {
    cluster.sleep(time);
    leases.expire();
    return cluster.liveLeases().contains("job");
  }

  private void keepWith(ClientReport.Builder... workers) {
    NodeReport.Builder report = cluster.report(node).toBuilder();
    List.of(workers).forEach(report::addClients);
    cluster.leases.reconcile(report.build());
    cluster.keeper.keep();
  }

  private static ClientReport.Builder idle(Grant grant) {
    return TestCluster.worker(grant).setIdle(true);
  }

  private LeaseState state() {
    return cluster.leaseStore.find(job.lease().id()).orElseThrow().state();
  }
}
