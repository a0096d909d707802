package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.PeerText;
import java.time.Instant;

/**
 * A tenant's hold on one whole GPU, and at times on a spare one for standbys. At most one live
 * lease of a tenant has a given name. A suspended lease names the GPU that it last held.
 */
public record Lease(
    String id,
    String tenant,
    String name,
    LeaseState state,
    String nodeId,
    String gpuUuid,
    GpuModel model,
    Instant createdAt,
    boolean wantsStandby) {

  /** Whether this is its GPU, or was when it was suspended. */
  boolean isAt(OfferedGpu offered) {
    return offered.node().id().equals(nodeId) && offered.gpu().getUuid().equals(gpuUuid);
  }

  /** How messages name it. */
  String subject() {
    return "lease " + PeerText.quote(name);
  }
}
