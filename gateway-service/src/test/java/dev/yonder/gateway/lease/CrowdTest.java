package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.RegisterRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(300)
class CrowdTest {
  private static final int NODES = 100;
  private static final int LEASES = 1000;
  private static final int MOST_WAITING = 6;
  private static final Map<String, Integer> QUOTAS =
      new TreeMap<>(Map.of("a", 22, "b", 30, "c", NODES, "d", NODES));

  @AutoClose private final TestCluster cluster = new TestCluster();
  private final Programs programs = new Programs(cluster);
  private final Random random = new Random(1);
  private final List<Grant> suspended = new ArrayList<>();
  private int preemptions;
  private int fullest;

  @Test
  void aThousandLeasesOnAHundredNodesAllRunAndNothingIsOvercommitted() throws Exception {
    for (int node = 0; node < NODES; node++) {
      RegisterRequest.Builder offer =
          TestCluster.offer("n" + node, "first").setLabels("zone=" + node % 2);
      offer.getGpusBuilder(0).setName(node % 3 == 0 ? "NVIDIA A100" : "NVIDIA H100");
      cluster.tracker.register(offer.build());
    }
    QUOTAS.forEach(programs::addTenant);

    for (int submitted = 0;
        submitted < LEASES
            || !cluster.leaseStore.heldByTenant().isEmpty()
            || programs.waiting() + suspended.size() > 0; ) {
      for (; submitted < LEASES && programs.waiting() < MOST_WAITING; submitted++) {
        programs.submit(pick(List.copyOf(QUOTAS.keySet())) + "-" + submitted, anyOptions());
        assertNothingIsOvercommitted();
      }
      assertThat(programs.running().values())
          .allMatch(grant -> grant.lease().terms().accept(grant.place()));
      preempt();
      for (int exits = 0; exits < 50 && !programs.running().isEmpty(); exits++) {
        programs.exit(pick(List.copyOf(programs.running().keySet())));
      }
      programs.askAll();
      for (Grant lost : List.copyOf(suspended)) {
        if (programs.resume(lost)) {
          suspended.remove(lost);
        }
      }
      assertNothingIsOvercommitted();
    }

    assertThat(programs.started).hasSize(LEASES).doesNotHaveDuplicates();
    assertThat(fullest).isEqualTo(NODES);
    assertThat(preemptions).isPositive();
    assertThat(cluster.nodes.gpus()).noneMatch(OfferedGpu::leased);
  }

  private void preempt() {
    cluster.orders.clear();
    cluster.keeper.keep();
    for (Grant grant : List.copyOf(programs.running().values())) {
      if (cluster.orders.contains(
          "suspend " + grant.client().nodeId() + " " + grant.client().epoch())) {
        suspended.add(programs.workerEnds(grant.lease().name(), Ending.ENDING_SUSPENDED));
        preemptions++;
      }
    }
  }

  /** By what the programs were granted, and not by the gateway's own books. */
  private void assertNothingIsOvercommitted() {
    Collection<Grant> grants = programs.running().values();
    fullest = Math.max(fullest, grants.size());
    assertThat(grants.stream().map(grant -> grant.client().nodeId()).distinct().count())
        .isEqualTo(grants.size());
    QUOTAS.forEach(
        (tenant, quota) ->
            assertThat(
                    grants.stream().filter(grant -> grant.lease().tenant().equals(tenant)).count())
                .isLessThanOrEqualTo(quota.longValue()));
  }

  private ClientOptions anyOptions() {
    return TestCluster.JOURNALED.with(
        new Terms(
            pick(List.of("", "", "A100", "H100")),
            Labels.parse("labels", pick(List.of("", "", "zone=0", "zone=1"))),
            random.nextBoolean(),
            random.nextInt(3),
            Duration.ZERO));
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
