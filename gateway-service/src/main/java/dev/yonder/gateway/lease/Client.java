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
 * @param suspendable whether it may be suspended for being idle
 * @param suspended whether it is detached only because it has made no call since it was suspended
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
    boolean askedToLeave,
    boolean suspendable,
    boolean idle,
    boolean suspended) {

  static final long FIRST_EPOCH = 1;

  /** Whether its program is waiting for a worker, or for its worker to catch up. */
  public boolean isRecovering() {
    return !suspended && (state == ClientState.DETACHED || restoring);
  }

  /** Whether it would survive the loss of its worker, as far as the gateway has heard. */
  boolean isProtected() {
    return journaled && unprotectedReason.isEmpty();
  }

  /** Whether its worker has all of its state, and the journal could restore that. */
  boolean isSettled() {
    return state == ClientState.ATTACHED && !restoring && isProtected();
  }

  ClientEpoch atEpoch() {
    return ClientEpoch.newBuilder().setId(id).setEpoch(epoch).build();
  }
}
