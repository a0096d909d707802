package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.TenantInfo;
import io.grpc.StatusException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Which GPU a lease gets, and which requests are refused at once. */
class TermsTest {
  @AutoClose private final TestCluster cluster = new TestCluster();

  @Test
  void aModelMatchesByWholeWordsAndEveryLabelMustBeThere() throws Exception {
    add("n1", "NVIDIA A100-SXM4-80GB", "zone=east", 1);
    add("n2", "NVIDIA A10", "zone=east", 1);
    add("n3", "NVIDIA A10", "zone=west,disk=fast", 1);

    assertThat(
            cluster
                .placement
                .preview(TestCluster.TENANT, "a", asking("a10", "").terms())
                .orElseThrow()
                .getName())
        .isEqualTo("NVIDIA A10");
    assertThat(nodeOf("a", asking("a10", "zone=west"))).isEqualTo("n3");
    assertThat(nodeOf("b", asking("a10", ""))).isEqualTo("n2");
    assertThat(nodeOf("c", asking("H100, a100 sxm4", "zone=east"))).isEqualTo("n1");
    assertThatThrownBy(() -> cluster.place("a", asking("A100", "")))
        .hasMessageContaining("has begun on NVIDIA A10");
  }

  @Test
  void packFillsANodeAndSpreadTakesTheEmptiest() throws Exception {
    add("n1", "G", "", 3);
    add("n2", "G", "", 3);
    ClientOptions spread =
        TestCluster.JOURNALED.with(new Terms("", Labels.NONE, true, 0, Duration.ZERO));

    assertThat(
            List.of(
                nodeOf("a", spread),
                nodeOf("b", spread),
                nodeOf("c", TestCluster.JOURNALED),
                nodeOf("d", TestCluster.JOURNALED),
                nodeOf("e", spread)))
        .containsExactly("n1", "n2", "n1", "n1", "n2");
  }

  @Test
  void aRecoveryKeepsToTheLeasesLabels() throws Exception {
    add("n1", "G", "zone=east", 1);
    add("n2", "G", "zone=west", 1);
    add("n3", "G", "zone=east", 1);
    Grant job = cluster.place("job", asking("", "zone=east"));
    cluster.unreachable.add("n1");

    assertThat(cluster.recover(job).lease().nodeId()).isEqualTo("n3");
  }

  @Test
  void whatCanNeverFitIsRefusedAtOnceWithTheNumbers() throws Exception {
    add("n1", "NVIDIA A10", "zone=east", 2);
    cluster.tenants.save(
        TenantInfo.newBuilder()
            .setName(TestCluster.TENANT)
            .setMaxGpus(1)
            .setMaxLeaseSeconds(3600)
            .build());

    assertRefused(
        asking("H100", ""),
        "it needs model 'H100', and 0 of the cluster's 2 GPUs are that; it has 2 NVIDIA A10 (zone=east)");
    assertRefused(asking("", "zone=west"), "any model with labels zone=west");
    assertRefused(
        TestCluster.STANDBY,
        "it needs 2 GPUs, one for --standby, and the quota of tenant default is 1");
    assertRefused(
        TestCluster.JOURNALED.with(Terms.USUAL.withMaxTime(Duration.ofHours(2))),
        "is 2h, and a lease of tenant default may last at most 1h");
    assertRefused(
        TestCluster.JOURNALED.with(new Terms("", Labels.NONE, false, 1, Duration.ZERO)),
        "is 1, and tenant default may ask for at most 0");
  }

  @Test
  void anUnhealthyGpuIsDrainedAndTakesNoLeaseUntilItIsWell() throws Exception {
    NodeIdentity node = add("n1", "G", "", 1);
    Grant job = cluster.placeJournaled("job");
    cluster.tracker.heartbeat(
        cluster.report(node, job).toBuilder().putUnhealthyGpus("GPU-0", "too hot").build());
    cluster.duringSleep =
        () -> {
          cluster.duringSleep = () -> {};
          assertThatCode(() -> cluster.recovery.recover(TestCluster.TENANT, job.client().id(), 1))
              .doesNotThrowAnyException();
        };

    cluster.keeper.keep();

    assertThat(cluster.orders).startsWith("leave n1 1");
    assertThat(cluster.leaseStore.live(TestCluster.TENANT))
        .extracting(Lease::state)
        .containsExactly(LeaseState.SUSPENDED);
    assertThatThrownBy(() -> cluster.place("new")).hasMessageContaining("1 unhealthy (too hot)");
    cluster.tracker.heartbeat(cluster.report(node));
    assertThat(cluster.recover(job).lease().nodeId()).isEqualTo("n1");
    assertThat(cluster.audit.read("", Long.MAX_VALUE, 9))
        .extracting(AuditEntry::getAction)
        .containsExactly("gpu.uncordon", "gpu.cordon");
  }

  private NodeIdentity add(String id, String model, String labels, int gpus)
      throws StatusException {
    RegisterRequest.Builder offer = TestCluster.offer(id, "first").setLabels(labels);
    Gpu.Builder gpu = offer.getGpus(0).toBuilder().setName(model);
    offer.clearGpus();
    for (int index = 0; index < gpus; index++) {
      offer.addGpus(gpu.setUuid("GPU-" + index));
    }
    cluster.tracker.register(offer.build());
    return offer.getReport().getNode();
  }

  private static ClientOptions asking(String model, String labels) {
    return TestCluster.JOURNALED.with(
        new Terms(model, Labels.parse("labels", labels), false, 0, Duration.ZERO));
  }

  private String nodeOf(String name, ClientOptions options) throws Exception {
    return cluster.place(name, options).lease().nodeId();
  }

  private void assertRefused(ClientOptions options, String reason) {
    Hello hello = TestCluster.hello(TestCluster.TENANT, "job", options);
    assertThatThrownBy(
            () -> cluster.placement.placeInTurn(hello, Duration.ofHours(1), Duration.ZERO))
        .hasMessageContaining(reason);
    assertThat(cluster.scheduler.queue()).isEmpty();
  }
}
