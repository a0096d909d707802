package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Instant;
import java.time.InstantSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps leases off the GPUs that their nodes call unhealthy. Thread-safe. */
public final class Cordons {
  private static final Logger log = LoggerFactory.getLogger(Cordons.class);
  private static final int PROBLEM_CHARACTERS = 200;

  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Audit audit;
  private final InstantSource clock;

  public Cordons(
      LeaseStore leases, ClientStore clients, NodeStore nodes, Audit audit, InstantSource clock) {
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.audit = audit;
    this.clock = clock;
  }

  /** Takes in a node's report. */
  public void note(NodeReport report) {
    String nodeId = report.getNode().getId();
    nodes
        .problems(nodeId)
        .forEach(
            (uuid, known) -> {
              String problem =
                  PeerText.oneLine(report.getUnhealthyGpusOrDefault(uuid, ""), PROBLEM_CHARACTERS);
              if (!problem.equals(known)) {
                nodes.setProblem(nodeId, uuid, problem);
                String subject =
                    uuid
                        + " of node "
                        + nodeId
                        + (problem.isEmpty() ? " is healthy again" : " is unhealthy: " + problem);
                log.warn("{}", subject);
                audit.noteOwn("", problem.isEmpty() ? "gpu.uncordon" : "gpu.cordon", subject);
              }
            });
  }

  /** Marks the leases on such GPUs as leaving, for {@link Moves#resume} to move. */
  public void drain() {
    Instant now = clock.instant();
    for (Lease lease : leases.dueToFlee(now)) {
      if (clients.liveOf(lease.id()).stream().allMatch(Client::journaled)) {
        // A worker that could not leave stalls its program each time that it tries.
        int attempts = leases.suspendAttempts(lease) + 1;
        leases.noteSuspendAttempts(lease, attempts, now.plus(Suspensions.BACK_OFF.after(attempts)));
        leases.leaveUntil(lease, now.plus(Orders.TIMEOUT));
      }
    }
  }
}
