package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.OfferedGpu;
import java.time.Instant;

/**
 * A second worker of one epoch of a client.
 *
 * @param moving whether the first worker exits once this one has its state
 * @param admission the node's number for it; 0 until it is admitted
 * @param workerPid 0 until it has a worker
 * @param following whether it has the state, and reads along in the journal
 */
public record Standby(
    String id,
    String clientId,
    String leaseId,
    long epoch,
    String nodeId,
    String nodeIncarnation,
    String gpuUuid,
    boolean moving,
    long admission,
    long workerPid,
    boolean following,
    Instant createdAt) {

  public boolean follows(Client client) {
    return client.id().equals(clientId) && client.epoch() == epoch;
  }

  boolean isAt(OfferedGpu offered) {
    return isOn(offered.node().id(), offered.gpu().getUuid())
        && offered.node().incarnation().equals(nodeIncarnation);
  }

  boolean isOn(String node, String gpu) {
    return nodeId.equals(node) && gpuUuid.equals(gpu);
  }
}
