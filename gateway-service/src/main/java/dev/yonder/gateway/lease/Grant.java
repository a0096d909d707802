package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.OfferedGpu;

/**
 * A client's place in a lease, and the ticket that opens it. The ticket itself is never stored.
 *
 * @param standby the id of the standby that is to be its worker; empty for a new worker
 */
public record Grant(Lease lease, Client client, OfferedGpu place, String ticket, String standby) {
  @Override
  public String toString() {
    return "Grant[" + lease.id() + ", " + client.id() + "]";
  }
}
