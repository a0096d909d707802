package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.OfferedGpu;

/** The second GPU that a lease holds, for its standbys or to move to. */
public record Spare(String leaseId, String nodeId, String gpuUuid) {
  boolean isAt(OfferedGpu offered) {
    return offered.node().id().equals(nodeId) && offered.gpu().getUuid().equals(gpuUuid);
  }
}
