package dev.yonder.gateway.node;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.List;

/** Gauges of nodes and GPUs, read from the database when they are scraped. */
public final class NodeMetrics implements MeterBinder {
  private final NodeStore nodes;

  NodeMetrics(NodeStore nodes) {
    this.nodes = nodes;
  }

  @Override
  public void bindTo(MeterRegistry meters) {
    for (NodeState state : NodeState.values()) {
      Gauge.builder("yonder.nodes", () -> nodes.count(state))
          .description("Nodes that have registered")
          .tag("state", state.text())
          .register(meters);
    }
    for (String state : List.of("free", "leased", "unhealthy")) {
      Gauge.builder("yonder.gpus", () -> gpus(state))
          .description("GPUs of ready nodes")
          .tag("state", state)
          .register(meters);
    }
  }

  private long gpus(String state) {
    return nodes.gpus().stream()
        .filter(
            offered -> offered.node().state() == NodeState.READY && stateOf(offered).equals(state))
        .count();
  }

  private static String stateOf(OfferedGpu offered) {
    if (!offered.problem().isEmpty()) {
      return "unhealthy";
    }
    return offered.leased() ? "leased" : "free";
  }
}
