package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.liveness.Sweeper;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalKeys;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecoveryTest {
  @AutoClose private final TestCluster cluster = new TestCluster();

  @AutoClose
  private final Sweeper sweeper =
      new Sweeper(cluster.nodes, cluster.leases, cluster.audit, cluster.clock, Duration.ofHours(1));

  private final NodeIdentity first = cluster.addNode("n1");
  private final Grant job = cluster.placeJournaled("job");

  RecoveryTest() throws Exception {
    cluster.tracker.heartbeat(cluster.report(first, job));
    sweepFor(Duration.ofSeconds(5));
  }

  @Test
  void aClientComesBackToItsOwnGpuWithANewEpochAndTicket() throws Exception {
    cluster.addNode("n0");
    List<AdmitRequest> admitted = new ArrayList<>();
    cluster.duringAdmit = admitted::add;

    Grant again = cluster.recover(job);

    assertThat(cluster.orders).containsExactly("evict n1 1");
    assertThat(again.client())
        .returns(job.client().id(), Client::id)
        .returns(2L, Client::epoch)
        .returns("n1", Client::nodeId);
    assertThat(admitted)
        .singleElement()
        .returns(true, AdmitRequest::getStrictReplay)
        .returns(JournalKeys.of("node-secret", job.client().id()), AdmitRequest::getJournalKey);
    assertThat(cluster.leases.nodeFor(job.ticket())).isEmpty();
    assertThat(cluster.recover(job).client().epoch()).as("after a lost answer").isEqualTo(3);
  }

  @Test
  void whatIsReportedOfAnOldEpochLeavesTheNewOneAlone() throws Exception {
    Grant again = cluster.recover(job);

    assertThat(cluster.leases.reconcile(cluster.report(first, job, again)))
        .containsExactly(job.client().atEpoch());
    cluster.leases.reconcile(
        cluster.report(first, again).toBuilder()
            .addEnded(TestCluster.worker(job).setEnding(Ending.ENDING_DISCONNECTED))
            .build());
    assertThat(client().state()).isEqualTo(ClientState.ATTACHED);
    assertThat(client().isRecovering()).isFalse();
  }

  @Test
  void aLeaseLeavesASilentNodeWithAllItsClientsForTheSameModel() throws Exception {
    Grant sibling = cluster.placeJournaled("job");
    var otherBranch = TestCluster.offer("n2", "first");
    otherBranch.getGpusBuilder(0).setDriverVersion("575.1.2");
    cluster.tracker.register(otherBranch.build());
    cluster.addNode("n3");
    cluster.unreachable.add("n1");

    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n3");
    cluster.unreachable.clear();
    assertThat(cluster.leases.reconcile(cluster.report(first, job, sibling))).hasSize(2);
    assertThat(cluster.recover(sibling).client())
        .returns("n3", Client::nodeId)
        .returns(1, Client::part);
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isEqualTo(2);
  }

  @Test
  void aSiblingWithNoJournalIsNotGivenUpWhileItsNodeMayLive() throws Exception {
    cluster.place("job");
    cluster.addNode("n2");
    cluster.unreachable.add("n1");

    assertThat(waitingReason()).contains("no journal");
    cluster.tracker.deregister(first);
    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n2");
  }

  @Test
  void aWaitingClientStaysAliveAndComesBeforeANewLease() throws Exception {
    cluster.tracker.deregister(first);
    for (int round = 0; round < 3; round++) {
      cluster.sleep(Duration.ofMinutes(9));
      cluster.leases.expire();
      assertThat(waitingReason()).contains("Test GPU with driver 580");
    }
    assertThat(lease().state()).isEqualTo(LeaseState.SUSPENDED);
    cluster.addNode("n2");

    assertThatThrownBy(() -> cluster.place("new")).hasMessageContaining("recovering");
    assertThat(cluster.recover(job).lease())
        .returns("n2", Lease::nodeId)
        .returns(LeaseState.ACTIVE, Lease::state);
  }

  @Test
  void aGoodbyeEndsTheClientAtOnceAndItsJournalIsDeletedInTheEnd() {
    cluster.workerEnds(first, job, Ending.ENDING_GOODBYE);
    assertThat(cluster.liveLeases()).isEmpty();
    assertThatThrownBy(() -> cluster.recover(job)).hasMessageContaining("has been ended");

    List<String> tried = new ArrayList<>();
    try (JournalCleaner cleaner =
        new JournalCleaner(
            cluster.clients,
            id -> {
              tried.add(id);
              if (tried.size() == 1) {
                throw new JournalException(JournalException.Kind.UNAVAILABLE, "away");
              }
            })) {
      for (int round = 0; round < 4; round++) {
        cleaner.clean();
        cluster.sleep(Duration.ofDays(2));
        cluster.leases.prune(Duration.ofDays(1));
      }
    }
    assertThat(tried).containsExactly(job.client().id(), job.client().id());
  }

  @ParameterizedTest
  @ValueSource(strings = {"ENDING_DISCONNECTED", "ENDING_NEVER_ATTACHED"})
  void aClientThatHasProbablyExitedHasThreeSeconds(Ending ending) {
    cluster.workerEnds(first, job, ending);

    sweepFor(Duration.ofMillis(2500));
    assertThat(cluster.liveLeases()).containsExactly("job");
    sweepFor(Duration.ofMillis(500));
    assertThat(cluster.liveLeases()).isEmpty();
  }

  @Test
  void aRelayedClientOutlastsARestartOfItsGateway() throws Exception {
    cluster.leases.nodeFor(job.ticket());
    cluster.sleep(Duration.ofSeconds(1));
    Leases restarted =
        new Leases(
            cluster.database,
            cluster.leaseStore,
            cluster.clients,
            cluster.nodes,
            cluster.tally,
            cluster.clock);

    restarted.reconcile(
        cluster.report(first).toBuilder()
            .addEnded(TestCluster.worker(job).setEnding(Ending.ENDING_DISCONNECTED))
            .build());
    sweepFor(Duration.ofSeconds(10));

    assertThat(cluster.recover(job).client().epoch()).isEqualTo(2);
  }

  @Test
  void afterACrashTheGpuIsKeptFor15SecondsAndTheClientFor10Minutes() throws Exception {
    cluster.workerEnds(first, job, Ending.ENDING_UNEXPLAINED);

    sweepFor(Duration.ofSeconds(14));
    assertThat(lease().state()).isEqualTo(LeaseState.ACTIVE);
    sweepFor(Duration.ofSeconds(1));
    assertThat(cluster.place("other").lease().nodeId()).isEqualTo("n1");
    cluster.sleep(Duration.ofSeconds(584));
    cluster.leases.expire();
    assertThat(cluster.liveLeases()).contains("job");
    cluster.sleep(Duration.ofSeconds(1));
    cluster.leases.expire();
    assertThat(cluster.liveLeases()).containsExactly("other");
  }

  @Test
  void aNewProcessOfASuspendedLeaseBringsItBack() throws Exception {
    cluster.tracker.deregister(first);
    sweepFor(Duration.ofSeconds(16));
    cluster.addNode("n2");

    assertThat(cluster.placeJournaled("job").client())
        .returns("n2", Client::nodeId)
        .returns(1, Client::part);
  }

  @Test
  void countsAreAddedOnceHoweverOftenAndLateTheyAreReported() throws Exception {
    NodeReport report =
        cluster.report(first).toBuilder()
            .addClients(TestCluster.worker(job).setCheckpoints(2).setUnprotectedReason("full"))
            .build();
    cluster.leases.reconcile(report);
    cluster.leases.reconcile(report);
    assertThat(client().unprotectedReason()).isEqualTo("full");

    Grant again = cluster.recover(job);
    report =
        cluster.report(first).toBuilder()
            .addEnded(TestCluster.worker(job).setCheckpoints(3))
            .addClients(TestCluster.worker(again).setCheckpoints(1).setReplayDifferences(1))
            .build();
    cluster.leases.reconcile(report);
    cluster.leases.reconcile(report);

    assertThat(cluster.leaseStore.counts(job.lease().id())).isEqualTo(new LeaseCounts(4, 1, 1));
    assertThat(cluster.meters.counter("yonder.checkpoints").count()).isEqualTo(4);
    assertThat(client().unprotectedReason()).isEmpty();
  }

  @Test
  void onlyTheTenantsOwnJournaledClientRecovers() throws Exception {
    String id = job.client().id();
    Grant bare = cluster.place("job");

    assertThatThrownBy(() -> cluster.recovery.recover("other", id, 1))
        .hasMessageContaining("does not know");
    assertThatThrownBy(() -> cluster.recovery.recover(TestCluster.TENANT, id, 2))
        .hasMessageContaining("never had epoch 2");
    assertThatThrownBy(() -> cluster.recover(bare)).hasMessageContaining("--no-journal");
    assertThat(cluster.orders).isEmpty();
  }

  private String waitingReason() throws RefusedException {
    return ((Recovery.Waiting) cluster.recovery.recover(TestCluster.TENANT, job.client().id(), 1))
        .reason();
  }

  private Client client() {
    return cluster.clients.find(job.client().id()).orElseThrow();
  }

  private Lease lease() {
    return cluster.leaseStore.find(job.lease().id()).orElseThrow();
  }

  private void sweepFor(Duration time) {
    for (long step = time.dividedBy(Sweeper.INTERVAL); step > 0; step--) {
      cluster.sleep(Sweeper.INTERVAL);
      sweeper.sweep();
    }
  }
}
