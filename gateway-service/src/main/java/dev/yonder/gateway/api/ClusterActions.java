package dev.yonder.gateway.api;

import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.Moves;
import dev.yonder.gateway.lease.Suspensions;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.CancelledLease;
import dev.yonder.protocol.v1.DrainNodeRequest;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.TokenInfo;
import dev.yonder.protocol.v1.WaitingLease;
import io.grpc.StatusException;
import java.time.InstantSource;
import java.util.List;

/** What users can do to leases and nodes, for both APIs. Thread-safe. */
final class ClusterActions {
  @FunctionalInterface
  private interface Order {
    dev.yonder.gateway.lease.Lease give(String tenant, String idOrName)
        throws StatusException, InterruptedException;
  }

  private final ClusterView view;
  private final Tenants tenants;
  private final Moves moves;
  private final Suspensions suspensions;
  private final Cancellations cancellations;
  private final Auditor auditor;
  private final InstantSource clock;

  ClusterActions(
      ClusterView view,
      Tenants tenants,
      Moves moves,
      Suspensions suspensions,
      Cancellations cancellations,
      Auditor auditor,
      InstantSource clock) {
    this.view = view;
    this.tenants = tenants;
    this.moves = moves;
    this.suspensions = suspensions;
    this.cancellations = cancellations;
    this.auditor = auditor;
    this.clock = clock;
  }

  TokenInfo describe(Credential caller) {
    return caller.describe(clock.instant());
  }

  List<Lease> leases(Credential caller, boolean allTenants) throws StatusException {
    if (!allTenants) {
      return view.leases(caller.tenant());
    }
    auditor.requireAdmin(caller, "lease.list", "every tenant's");
    return tenants.list().stream()
        .flatMap(tenant -> view.leases(tenant.getName()).stream())
        .toList();
  }

  List<WaitingLease> queue(Credential caller, boolean allTenants) throws StatusException {
    if (allTenants) {
      auditor.requireAdmin(caller, "queue.list", "every tenant's");
    }
    return view.queue().stream()
        .filter(waiting -> allTenants || waiting.getTenant().equals(caller.tenant()))
        .toList();
  }

  CancelledLease cancel(Credential caller, String idOrName) throws StatusException {
    return auditor.change(
        caller,
        "lease.cancel",
        idOrName,
        () -> cancellations.cancel(tenantOf(caller, idOrName), idOrName, caller.user()),
        lease -> subject(lease.getId(), lease.getName(), lease.getTenant()));
  }

  Lease migrate(Credential caller, String idOrName) throws StatusException {
    return order(caller, "lease.migrate", idOrName, moves::migrate);
  }

  Lease checkpoint(Credential caller, String idOrName) throws StatusException {
    return order(caller, "lease.checkpoint", idOrName, moves::checkpoint);
  }

  Lease suspend(Credential caller, String idOrName) throws StatusException {
    return order(caller, "lease.suspend", idOrName, suspensions::suspend);
  }

  DrainNodeResponse drain(Credential caller, DrainNodeRequest request) throws StatusException {
    String action = request.getUndo() ? "node.undrain" : "node.drain";
    auditor.requireAdmin(caller, action, request.getNode());
    return auditor.change(
        caller,
        action,
        request.getNode(),
        () -> {
          if (!request.getUndo()) {
            return moves.drain(request.getNode());
          }
          moves.undoDrain(request.getNode());
          return DrainNodeResponse.getDefaultInstance();
        });
  }

  private Lease order(Credential caller, String action, String idOrName, Order order)
      throws StatusException {
    return auditor.change(
        caller,
        action,
        idOrName,
        () -> view.describe(order.give(tenantOf(caller, idOrName), idOrName)),
        lease -> subject(lease.getId(), lease.getName(), lease.getTenant()));
  }

  private static String subject(String id, String name, String tenant) {
    return "%s %s of tenant %s".formatted(id, PeerText.quote(name), tenant);
  }

  /** To anyone but an admin, another tenant's lease is as one that does not exist. */
  private String tenantOf(Credential caller, String idOrName) {
    return caller.admin() ? view.ownerOf(idOrName).orElse(caller.tenant()) : caller.tenant();
  }
}
