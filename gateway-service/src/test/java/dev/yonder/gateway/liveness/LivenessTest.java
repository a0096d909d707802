package dev.yonder.gateway.liveness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.lease.Client;
import dev.yonder.gateway.lease.Grant;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import io.grpc.StatusException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class LivenessTest {
  @AutoClose private final TestCluster cluster = new TestCluster();

  @AutoClose
  private final Sweeper sweeper =
      new Sweeper(
          cluster.nodes, cluster.leases, cluster.audit, cluster.clock, Duration.ofSeconds(10));

  private final NodeTracker tracker = cluster.tracker;
  private final NodeIdentity node = cluster.addNode("n1");

  LivenessTest() throws StatusException {}

  @Test
  void aLeaseEndsWithItsLastClientAndItsTicketsWithIt() throws Exception {
    Grant first = cluster.place("job");
    Grant second = cluster.place("job");
    tracker.heartbeat(cluster.report(node, second));
    assertThat(cluster.clients.liveOf(second.lease().id()))
        .singleElement()
        .returns(99L, Client::workerPid);
    assertThat(cluster.leases.nodeFor(first.ticket())).isEmpty();
    assertThat(cluster.leases.nodeFor(second.ticket())).isPresent();

    tracker.heartbeat(cluster.report(node));

    assertThat(cluster.liveLeases()).isEmpty();
    assertThat(cluster.place("job").lease().id()).isNotEqualTo(first.lease().id());
  }

  @Test
  void aReportOlderThanAClientDoesNotEndIt() throws Exception {
    NodeReport old = cluster.report(node);
    cluster.duringAdmit = _ -> cluster.leases.reconcile(old);
    cluster.place("job");
    tracker.heartbeat(old);
    assertThat(cluster.liveLeases()).containsExactly("job");
  }

  @Test
  void aSilentNodeLosesItsLeasesAndOnItsReturnIsToldToDropThem() throws Exception {
    Grant grant = cluster.place("job");
    sweepFor(10);
    assertThat(cluster.liveLeases()).containsExactly("job");
    sweepFor(4);
    assertThat(state()).isEqualTo(NodeState.LOST);
    assertThat(cluster.liveLeases()).isEmpty();
    assertThatThrownBy(() -> cluster.place("job")).hasMessageContaining("no ready node");

    NodeReport report = cluster.report(node, grant);
    assertThatThrownBy(() -> tracker.heartbeat(report)).hasMessageStartingWith("NOT_FOUND");
    var orders = tracker.register(TestCluster.offer("n1", "first").setReport(report).build());
    assertThat(orders.getDropClientsList())
        .extracting(ClientEpoch::getId)
        .containsExactly(grant.client().id());
    assertThat(state()).isEqualTo(NodeState.READY);
  }

  @Test
  void heartbeatsKeepALeaseAlive() throws Exception {
    Grant grant = cluster.place("job");
    for (int round = 0; round < 10; round++) {
      sweepFor(6);
      assertThat(tracker.heartbeat(cluster.report(node, grant)).getDropClientsList()).isEmpty();
    }
    assertThat(cluster.liveLeases()).containsExactly("job");
  }

  @Test
  void timeInWhichTheGatewayWasAwayIsNotHeldAgainstANode() throws Exception {
    cluster.place("job");
    sweepFor(4);
    cluster.sleep(Duration.ofHours(1));
    sweepFor(8);
    assertThat(cluster.liveLeases()).containsExactly("job");
  }

  @Test
  void registeringAgainKeepsRunningClients() throws Exception {
    NodeReport report = cluster.report(node, cluster.place("job"));
    var orders = tracker.register(TestCluster.offer("n1", "first").setReport(report).build());
    assertThat(orders.getDropClientsList()).isEmpty();
    assertThat(cluster.liveLeases()).containsExactly("job");
  }

  @Test
  void aNewProcessOfANodeEndsTheOldOnesLeasesAndShutsItOut() throws Exception {
    cluster.place("job");
    tracker.register(TestCluster.offer("n1", "second").build());
    assertThat(cluster.liveLeases()).isEmpty();

    assertThatThrownBy(() -> tracker.heartbeat(cluster.report(node)))
        .hasMessageStartingWith("FAILED_PRECONDITION");
    tracker.deregister(node);
    assertThat(state()).isEqualTo(NodeState.READY);
  }

  @Test
  void aStoppedNodesLeasesEndAtOnceAndBothAreForgottenInTime() throws Exception {
    cluster.place("job");
    tracker.deregister(node);
    assertThat(cluster.liveLeases()).isEmpty();
    sweepFor(2);
    assertThat(state()).isEqualTo(NodeState.STOPPED);

    cluster.sleep(Duration.ofDays(8));
    sweeper.sweep();

    assertThat(cluster.nodes.gpus()).isEmpty();
    assertThat(cluster.database.sql("SELECT id FROM clients").query().listOfRows()).isEmpty();
  }

  @Test
  void aPlacementThatWasCutShortGivesItsGpuBack() throws Exception {
    cluster.duringAdmit =
        _ -> {
          throw new IllegalStateException("the gateway died");
        };
    assertThatThrownBy(() -> cluster.place("job")).hasMessage("the gateway died");
    assertThat(cluster.liveLeases()).containsExactly("job");
    for (int round = 0; round < 3; round++) {
      tracker.heartbeat(cluster.report(node));
      sweepFor(4);
    }
    assertThat(cluster.liveLeases()).isEmpty();
    assertThat(state()).isEqualTo(NodeState.READY);
  }

  @Test
  void anUnfitOrUnreachableNodeIsToldWhy() {
    cluster.unreachable.add("n2");
    assertThatThrownBy(() -> cluster.addNode("n2")).hasMessageContaining("advertise-host");
    assertThatThrownBy(() -> cluster.addNode("two\nlines")).hasMessageContaining("the id must be");
    assertThatThrownBy(() -> tracker.register(TestCluster.offer("n3", "a").clearGpus().build()))
        .hasMessageContaining("must offer a GPU");
    assertThatThrownBy(() -> tracker.register(TestCluster.offer("n3", "a").setDataPort(0).build()))
        .hasMessageContaining("0 is not a port");
    assertThat(cluster.nodes.gpus()).hasSize(1);
  }

  private void sweepFor(int seconds) {
    for (long step = Duration.ofSeconds(seconds).dividedBy(Sweeper.INTERVAL); step > 0; step--) {
      cluster.sleep(Sweeper.INTERVAL);
      sweeper.sweep();
    }
  }

  private NodeState state() {
    return cluster.nodes.find("n1").orElseThrow().state();
  }
}
