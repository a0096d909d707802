package dev.yonder.gateway.node;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;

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
    for (boolean leased : new boolean[] {false, true}) {
      Gauge.builder("yonder.gpus", () -> gpus(leased))
          .description("GPUs of ready nodes")
          .tag("state", leased ? "leased" : "free")
          .register(meters);
    }
  }

  private long gpus(boolean leased) {
    return nodes.gpus().stream()
        .filter(offered -> offered.node().state() == NodeState.READY && offered.leased() == leased)
        .count();
  }
}
