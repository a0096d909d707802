package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.GpuModel;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.PeerText;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A tenant's hold on one whole GPU, and at times on a spare one for standbys. At most one live
 * lease of a tenant has a given name. A suspended lease names the GPU that it last held.
 *
 * @param endsAt when its time is up, if it stays active; null if it has no end
 * @param preempted true from when it is told to give way until it has a GPU again
 * @param cancelReason how it was ended against its programs' will, as in "was cancelled by ..."; or
 *     empty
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
    boolean wantsStandby,
    String user,
    Terms terms,
    @Nullable Instant endsAt,
    boolean preempted,
    String cancelReason) {
  /** Whether it could be restored on that GPU, and asked for one like it. */
  boolean fits(OfferedGpu offered) {
    return model.matches(offered) && terms.accept(offered);
  }

  /** How many GPUs it counts as against its tenant's quota, while it is active. */
  int charge() {
    return wantsStandby ? 2 : 1;
  }

  boolean isCancelled() {
    return !cancelReason.isEmpty();
  }

  /** For its programs: why it was cancelled, or nothing. */
  public String whyCancelled() {
    return isCancelled() ? subject() + " " + cancelReason : "";
  }

  /** Whether this is its GPU, or was when it was suspended. */
  boolean isAt(OfferedGpu offered) {
    return offered.node().id().equals(nodeId) && offered.gpu().getUuid().equals(gpuUuid);
  }

  /** How messages name it. */
  String subject() {
    return "lease " + PeerText.quote(name);
  }
}
