package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.TestCluster;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeIdentity;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReconnectTest {
  @AutoClose private final TestCluster cluster = new TestCluster();
  private final NodeIdentity node = cluster.addNode("n1");
  private final Grant job = cluster.placeJournaled("job");

  ReconnectTest() throws Exception {
    cluster.leases.reconcile(cluster.report(node, job));
  }

  @Test
  void anAbandonedWorkerIsStoppedAndItsClientEndsWhenItHasGone() {
    assertThat(reportAbandoned(cluster.leases)).containsExactly(job.client().atEpoch());
    assertThat(cluster.liveLeases()).containsExactly("job");

    cluster.leases.reconcile(
        cluster.report(node).toBuilder()
            .addEnded(
                TestCluster.worker(job).setAbandoned(true).setEnding(Ending.ENDING_DISCONNECTED))
            .build());

    assertThat(cluster.liveLeases()).isEmpty();
  }

  @Test
  void aRelayedClientHasTenMinutesFromItsGatewaysRestart() {
    cluster.leases.nodeFor(job.ticket());
    cluster.sleep(Duration.ofHours(1));
    Leases restarted = cluster.restartedLeases();

    cluster.sleep(Duration.ofMinutes(9));
    assertThat(reportAbandoned(restarted)).isEmpty();
    cluster.sleep(Duration.ofMinutes(1));
    assertThat(reportAbandoned(restarted)).hasSize(1);
  }

  @Test
  void aReportThatMayBeOlderThanARelayedAttachStopsNothing() {
    cluster.leases.nodeFor(job.ticket());
    assertThat(reportAbandoned(cluster.leases)).isEmpty();
    cluster.sleep(Duration.ofSeconds(3));
    assertThat(reportAbandoned(cluster.leases)).hasSize(1);
  }

  @Test
  void anUnprotectedClientKeepsItsWorkerForAsLongAsItAsks() throws Exception {
    cluster.unprotected = Optional.of("the journal is full");

    assertThat(ask()).asString().contains("Waiting", "the journal is full");
    cluster.sleep(Duration.ofSeconds(10));

    assertThat(reportAbandoned(cluster.leases)).isEmpty();
    assertThat(cluster.leases.nodeFor(job.ticket())).isPresent();
    assertThat(cluster.orders).isEmpty();
    cluster.sleep(Duration.ofSeconds(10));
    assertThat(reportAbandoned(cluster.leases)).hasSize(1);
  }

  @Test
  void anUnprotectedClientWaitsForASilentNodeButNotForOneThatHasGone() throws Exception {
    cluster.addNode("n2");
    cluster.leases.reconcile(
        cluster.report(node).toBuilder()
            .addClients(TestCluster.worker(job).setUnprotectedReason("full"))
            .build());
    cluster.unreachable.add("n1");

    cluster.refusing = false;
    assertThat(ask()).isInstanceOf(Recovery.Waiting.class);
    cluster.refusing = true;
    assertThat(ask()).isInstanceOf(Recovery.Placed.class);
  }

  @Test
  void aGatewayThatHasJustStartedHasARelayedClientTryItsWorkerFirst() throws Exception {
    cluster.leases.nodeFor(job.ticket());
    cluster.recovery.beginServing();

    assertThat(ask()).isInstanceOf(Recovery.Waiting.class);
    assertThat(cluster.orders).isEmpty();
    cluster.sleep(Recovery.REATTACH_GRACE);
    assertThat(ask()).isInstanceOf(Recovery.Placed.class);
  }

  @Test
  void aGatewayThatHasJustStartedRecoversARelayedClientWhoseNodeHasGone() throws Exception {
    cluster.leases.nodeFor(job.ticket());
    cluster.addNode("n2");
    cluster.unreachable.add("n1");
    cluster.recovery.beginServing();

    assertThat(ask()).isInstanceOf(Recovery.Placed.class);
  }

  private Recovery.Outcome ask() throws Exception {
    return cluster.recovery.recover(TestCluster.TENANT, job.client().id(), 1);
  }

  private List<ClientEpoch> reportAbandoned(Leases leases) {
    return leases.reconcile(
        cluster.report(node).toBuilder()
            .addClients(TestCluster.worker(job).setAbandoned(true))
            .build());
  }
}
