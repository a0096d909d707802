package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StandbysTest {
  @AutoClose private final TestCluster cluster = new TestCluster();
  private final NodeIdentity first = cluster.addNode("n1");
  private final NodeIdentity second = cluster.addNode("n2");
  private final Grant job = cluster.place("job", TestCluster.STANDBY);

  StandbysTest() throws Exception {}

  @Test
  void aStandbyNeedsAJournalAndASecondGpuThatNoOtherLeaseGets() throws Exception {
    assertThatThrownBy(() -> cluster.place("other")).hasMessageContaining("2 of 2 leased");
    cluster.addNode("n3");
    var otherBranch = TestCluster.offer("n4", "first");
    otherBranch.getGpusBuilder(0).setDriverVersion("575.1.2");
    cluster.tracker.register(otherBranch.build());

    assertThatThrownBy(() -> cluster.place("other", TestCluster.STANDBY))
        .hasMessageContaining("needs a second Test GPU");
    assertThatThrownBy(() -> cluster.place("other", new ClientOptions(false, false, true, true)))
        .hasMessageContaining("--no-journal");
    assertThat(cluster.liveLeases()).containsExactly("job");
    assertThat(cluster.admitted).singleElement().returns(0L, AdmitRequest::getIdleSeconds);
  }

  @Test
  void aStandbyStartsOnceItsClientIsAttachedAndProtected() {
    cluster.keeper.keep();
    cluster.leases.reconcile(
        cluster.report(first).toBuilder()
            .addClients(TestCluster.worker(job).setUnprotectedReason("full"))
            .build());
    cluster.keeper.keep();
    assertThat(cluster.follows).isEmpty();

    FollowRequest follow = follow(job);
    cluster.keeper.keep();

    assertThat(cluster.follows).hasSize(1);
    assertThat(follow.getTerms())
        .returns(second, AdmitRequest::getNode)
        .returns(1L, AdmitRequest::getEpoch);
    assertThat(follow.getSourceTicket()).isNotEqualTo(job.ticket());
    assertThat(cluster.handoverTicketHashes)
        .containsExactly(Secrets.hash(follow.getSourceTicket()));
    assertThat(cluster.standbyStore.all()).singleElement().returns(true, Standby::following);
  }

  @Test
  void aPromotionWaitsForNeitherTheOldNodeNorAReportAndANewStandbyFollows() throws Exception {
    cluster.leases.reconcile(cluster.report(first, job));
    cluster.keeper.keep();
    FollowRequest follow = cluster.follows.getFirst();
    List<Runnable> later = new ArrayList<>();
    cluster.background = later::add;
    cluster.duringAdmit =
        _ -> {
          cluster.standbys.tidy();
          assertThat(later).isEmpty();
          assertThat(cluster.reportStandbys(second, follow)).isEmpty();
        };

    Grant promoted = cluster.recover(job);

    assertThat(promoted.client()).returns("n2", Client::nodeId).returns(2L, Client::epoch);
    assertThat(cluster.admitted.getLast().getStandby()).isEqualTo(follow.getStandby());
    assertThat(cluster.orders).isEmpty();
    later.forEach(Runnable::run);
    assertThat(cluster.orders).containsExactly("evict n1 1");
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isEqualTo(1);

    cluster.background = Runnable::run;
    cluster.leases.reconcile(cluster.report(second, promoted));
    cluster.keeper.keep();
    assertThat(cluster.follows.getLast().getTerms())
        .returns(first, AdmitRequest::getNode)
        .returns(2L, AdmitRequest::getEpoch);
  }

  @Test
  void theLeasesOtherClientsFollowOntoTheirOwnStandbys() throws Exception {
    Grant sibling = cluster.placeJournaled("job");
    follow(job, sibling);

    cluster.recover(job);
    cluster.keeper.keep();
    cluster.recover(sibling);

    assertThat(cluster.orders).containsExactly("evict n1 1", "evict n1 1");
    assertThat(cluster.admitted.subList(2, 4))
        .extracting(AdmitRequest::getStandby)
        .containsExactlyInAnyOrderElementsOf(
            cluster.follows.stream().map(FollowRequest::getStandby).toList());
  }

  @Test
  void aClientThatCouldNotFollowKeepsTheLeaseOnItsNode() throws Exception {
    Grant bare = cluster.place("job");
    follow(job, bare);

    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n1");
    cluster.keeper.keep();

    assertThat(cluster.orders).containsExactly("evict n1 1", "dismiss n2");
  }

  @Test
  void aClientWhoseStandbysNodeDoesNotAnswerIsRestoredFromTheJournal() throws Exception {
    follow(job);
    cluster.unreachable.add("n2");

    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n1");
    assertThat(cluster.admitted.getLast().getStandby()).isEmpty();
  }

  @Test
  void aStandbyThatEndsIsReplacedEverMoreSlowlyAndEndsNoClient() {
    follow(job);
    for (int failures = 1; failures <= 4; failures++) {
      cluster.reportStandbys(second);
      cluster.sleep(Duration.ofMillis((250L << failures) - 1));
      cluster.keeper.keep();
      assertThat(cluster.follows).hasSize(failures);
      cluster.sleep(Duration.ofMillis(1));
      cluster.keeper.keep();
      assertThat(cluster.follows).hasSize(failures + 1);
    }
    assertThat(cluster.reportStandbys(second, cluster.follows.getFirst()))
        .containsExactly(cluster.follows.getFirst().getStandby());
    assertThat(cluster.clients.liveOf(job.lease().id()))
        .singleElement()
        .returns(ClientState.ATTACHED, Client::state);
  }

  @Test
  void aStartThatAGatewaysDeathCutShortIsMadeAgainButAnOldReportEndsNothing() {
    cluster.leases.reconcile(cluster.report(first, job));
    cluster.background = _ -> {};
    cluster.keeper.keep();
    cluster.background = Runnable::run;
    cluster.reportStandbys(second);
    assertThat(cluster.standbyStore.all()).hasSize(1);

    cluster.sleep(Duration.ofSeconds(11));
    cluster.reportStandbys(second);
    cluster.sleep(Duration.ofSeconds(1));
    cluster.keeper.keep();
    cluster.standbys.reconcile(NodeReport.newBuilder().setNode(second).build());

    assertThat(cluster.follows).hasSize(1);
    assertThat(cluster.standbyStore.all()).hasSize(1);
  }

  @Test
  void aStandbyLeavesANodeThatIsDrainedOrGone() throws Exception {
    follow(job);
    NodeIdentity third = cluster.addNode("n3");

    cluster.moves.drain("n2");
    assertThat(cluster.orders).containsExactly("dismiss n2");
    cluster.keeper.keep();
    assertThat(cluster.follows.getLast().getTerms().getNode()).isEqualTo(third);

    cluster.tracker.deregister(third);
    cluster.keeper.keep();
    assertThat(cluster.leaseStore.spares()).isEmpty();
    assertThat(cluster.standbyStore.all()).isEmpty();
  }

  @Test
  void theSecondGpuIsFreeOnceTheStandbyOfAnEndedLeaseHasGone() {
    follow(job);

    cluster.workerEnds(first, job, Ending.ENDING_GOODBYE);
    assertThat(cluster.nodes.gpus()).extracting(OfferedGpu::leased).containsExactly(false, true);
    cluster.keeper.keep();

    assertThat(cluster.orders).containsExactly("dismiss n2");
    assertThat(cluster.nodes.gpus()).noneMatch(OfferedGpu::leased);
  }

  private FollowRequest follow(Grant... running) {
    cluster.leases.reconcile(cluster.report(first, running));
    cluster.keeper.keep();
    cluster.reportStandbys(second, cluster.follows.toArray(FollowRequest[]::new));
    return cluster.follows.getFirst();
  }
}
