package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import java.time.Duration;

/** Tells nodes to expect the clients that have been reserved on them. Thread-safe. */
public final class Admissions {
  private final Leases leases;
  private final ClientStore clients;
  private final NodeCaller caller;
  private final JournalAccess journal;
  private final IdleTimeout idleTimeout;

  public Admissions(
      Leases leases,
      ClientStore clients,
      NodeCaller caller,
      JournalAccess journal,
      IdleTimeout idleTimeout) {
    this.leases = leases;
    this.clients = clients;
    this.caller = caller;
    this.journal = journal;
    this.idleTimeout = idleTimeout;
  }

  /** If the node does not answer, the reservation is withdrawn. */
  void admit(Grant grant, Duration timeout) throws NodeUnreachableException, RefusedException {
    Client client = grant.client();
    Node node = grant.place().node();
    AdmitRequest.Builder request =
        terms(grant.lease(), client, grant.place())
            .setTicketHash(Secrets.hash(grant.ticket()))
            .setStandby(grant.standby());
    if (client.suspendable()) {
      request.setIdleSeconds(idleTimeout.duration().toSeconds());
    }
    long admission;
    try {
      admission = caller.admit(node, request.build(), timeout);
    } catch (NodeUnreachableException e) {
      leases.withdraw(client, "its node did not answer");
      throw e;
    }
    if (!clients.admit(client, admission)) {
      throw new RefusedException(RefusalCode.UNAVAILABLE, "node " + node.id() + " has just gone");
    }
  }

  /** What any worker of the client on this GPU must know. */
  AdmitRequest.Builder terms(Lease lease, Client client, OfferedGpu place) {
    AdmitRequest.Builder terms =
        AdmitRequest.newBuilder()
            .setNode(place.node().identity())
            .setTenant(lease.tenant())
            .setClient(client.id())
            .setGpuUuid(place.gpu().getUuid())
            .setEpoch(client.epoch())
            .setStrictReplay(client.strictReplay());
    if (client.journaled()) {
      terms.setJournalTarget(journal.target()).setJournalKey(journal.keyFor(client.id()));
    }
    return terms;
  }
}
