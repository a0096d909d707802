package dev.yonder.gateway.lease;

/**
 * One process of a lease.
 *
 * @param part which part of the lease's address range is this client's
 * @param admission the node's number for it; 0 until it is admitted
 * @param workerPid 0 until it has attached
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
    ClientProcess process) {}
