package dev.yonder.gateway.node;

import dev.yonder.protocol.v1.Gpu;

/**
 * A GPU, the node that offers it, and whether a lease holds it.
 *
 * @param problem why it is cordoned; empty if it is healthy
 */
public record OfferedGpu(Node node, Gpu gpu, boolean leased, String problem) {
  /** Whether it may be given a lease that it does not have. */
  public boolean takesLeases() {
    return node.takesLeases() && problem.isEmpty();
  }

  public boolean isFree() {
    return !leased && takesLeases();
  }
}
