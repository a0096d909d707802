package dev.yonder.gateway.lease;

import dev.yonder.protocol.v1.ClientEpoch;

/**
 * One process of a lease.
 *
 * @param part which part of the lease's address range is this client's
 * @param admission the node's number for it; 0 until it is admitted
 * @param workerPid 0 until it has attached
 * @param unprotectedReason why it would not survive the loss of its worker; empty if it would
 * @param restoring whether its worker has yet to catch up after a recovery
 * @param askedToLeave whether its next recovery is planned, and so no failover
 */
public record Client(
    String id,
    String leaseId,
    int part,
    ClientState state,
    long epoch,
    String nodeId,
    String nodeIncarnation,
    long admission,
    long workerPid,
    ClientProcess process,
    boolean journaled,
    boolean strictReplay,
    String unprotectedReason,
    boolean restoring,
    boolean askedToLeave) {

  static final long FIRST_EPOCH = 1;

  /** Whether its program is waiting for a worker, or for its worker to catch up. */
  public boolean isRecovering() {
    return state == ClientState.DETACHED || restoring;
  }

  ClientEpoch atEpoch() {
    return ClientEpoch.newBuilder().setId(id).setEpoch(epoch).build();
  }
}
