package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeUnreachableException;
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

  public Admissions(Leases leases, ClientStore clients, NodeCaller caller, JournalAccess journal) {
    this.leases = leases;
    this.clients = clients;
    this.caller = caller;
    this.journal = journal;
  }

  /** If the node does not answer, the reservation is withdrawn. */
  void admit(Grant grant, Duration timeout) throws NodeUnreachableException, RefusedException {
    Client client = grant.client();
    Node node = grant.place().node();
    AdmitRequest.Builder request =
        AdmitRequest.newBuilder()
            .setNode(node.identity())
            .setClient(client.id())
            .setGpuUuid(grant.lease().gpuUuid())
            .setTicketHash(Secrets.hash(grant.ticket()))
            .setEpoch(client.epoch())
            .setStrictReplay(client.strictReplay());
    if (client.journaled()) {
      request.setJournalTarget(journal.target()).setJournalKey(journal.keyFor(client.id()));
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
}
