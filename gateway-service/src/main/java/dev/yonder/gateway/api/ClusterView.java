package dev.yonder.gateway.api;

import dev.yonder.gateway.lease.Client;
import dev.yonder.gateway.lease.ClientState;
import dev.yonder.gateway.lease.ClientStore;
import dev.yonder.gateway.lease.LeaseCounts;
import dev.yonder.gateway.lease.LeaseState;
import dev.yonder.gateway.lease.LeaseStore;
import dev.yonder.gateway.lease.Scheduler;
import dev.yonder.gateway.lease.Spare;
import dev.yonder.gateway.lease.StandbyStore;
import dev.yonder.gateway.lease.Waiter;
import dev.yonder.gateway.lease.WaiterStore;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.Node;
import dev.yonder.protocol.v1.NodeGpu;
import dev.yonder.protocol.v1.Standby;
import dev.yonder.protocol.v1.StandbyWorker;
import dev.yonder.protocol.v1.WaitingLease;
import dev.yonder.protocol.v1.Worker;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a tenant may see of the cluster, for both APIs. Thread-safe. */
final class ClusterView {
  private final NodeStore nodes;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final StandbyStore standbys;
  private final WaiterStore waiters;
  private final Scheduler scheduler;

  ClusterView(
      NodeStore nodes,
      LeaseStore leases,
      ClientStore clients,
      StandbyStore standbys,
      WaiterStore waiters,
      Scheduler scheduler) {
    this.nodes = nodes;
    this.leases = leases;
    this.clients = clients;
    this.standbys = standbys;
    this.waiters = waiters;
    this.scheduler = scheduler;
  }

  List<Node> nodes() {
    Map<String, Node.Builder> byId = new LinkedHashMap<>();
    for (OfferedGpu offered : nodes.gpus()) {
      var node = offered.node();
      byId.computeIfAbsent(node.id(), _ -> Node.newBuilder())
          .setId(node.id())
          .setState(
              node.state() == NodeState.READY && node.draining() ? "draining" : node.state().text())
          .setPid(node.pid())
          .setHost(node.host())
          .putAllLabels(node.labels().values())
          .addGpus(
              NodeGpu.newBuilder()
                  .setGpu(offered.gpu())
                  .setLeased(offered.leased())
                  .setProblem(offered.problem()));
    }
    return byId.values().stream().map(Node.Builder::build).toList();
  }

  List<Lease> leases(String tenant) {
    return leases.live(tenant).stream().map(this::describe).toList();
  }

  Lease describe(dev.yonder.gateway.lease.Lease lease) {
    List<Client> live = clients.liveOf(lease.id());
    LeaseCounts counts = leases.counts(lease.id());
    boolean active = lease.state() == LeaseState.ACTIVE;
    String unprotected =
        live.stream()
            .map(Client::unprotectedReason)
            .filter(reason -> !reason.isEmpty())
            .findFirst()
            .orElse("");
    Lease.Builder described = Lease.newBuilder();
    Optional<Spare> spare = leases.spareOf(lease.id()).filter(_ -> active);
    if (lease.wantsStandby() || spare.isPresent()) {
      described.setStandby(standby(lease.id(), spare.map(Spare::nodeId).orElse(""), live));
    }
    return described
        .setId(lease.id())
        .setTenant(lease.tenant())
        .setUser(lease.user())
        .setPriority(lease.terms().priority())
        .setPreempted(lease.preempted())
        .setEndsUnixMs(active && lease.endsAt() != null ? lease.endsAt().toEpochMilli() : 0)
        .setName(lease.name())
        .setState(
            active && live.stream().anyMatch(Client::isRecovering)
                ? "recovering"
                : lease.state().text())
        .setNode(active ? lease.nodeId() : "")
        .setCreatedUnixMs(lease.createdAt().toEpochMilli())
        .addAllWorkers(workers(live))
        .setProtected(unprotected.isEmpty())
        .setUnprotectedReason(unprotected)
        .setCheckpoints(counts.checkpoints())
        .setFailovers(counts.failovers())
        .setReplayDifferences(counts.replayDifferences())
        .build();
  }

  Optional<String> ownerOf(String leaseId) {
    return leases
        .find(leaseId)
        .map(lease -> lease.tenant())
        .or(() -> waiters.find(leaseId).map(Waiter::tenant));
  }

  /** Every tenant's. */
  List<WaitingLease> queue() {
    return scheduler.queue().stream()
        .map(place -> waiting(place.waiter(), place.position()))
        .toList();
  }

  private static WaitingLease waiting(Waiter waiter, int position) {
    return WaitingLease.newBuilder()
        .setId(waiter.id())
        .setTenant(waiter.tenant())
        .setName(waiter.name())
        .setUser(waiter.user())
        .setPriority(waiter.terms().priority())
        .setPosition(position)
        .setSinceUnixMs(waiter.since().toEpochMilli())
        .setNeeds((waiter.gpus() > 1 ? waiter.gpus() + " of " : "") + waiter.terms().needs())
        .build();
  }

  boolean isLive(String tenant, String leaseName) {
    return leases.findLive(tenant, leaseName).isPresent();
  }

  private Standby standby(String leaseId, String node, List<Client> live) {
    List<StandbyWorker> workers =
        standbys.ofLease(leaseId).stream()
            .filter(standby -> live.stream().anyMatch(standby::follows))
            .map(
                standby ->
                    StandbyWorker.newBuilder()
                        .setNode(standby.nodeId())
                        .setPid(standby.workerPid())
                        .setClient(standby.clientId())
                        .setFollowing(standby.following())
                        .build())
            .toList();
    long following = workers.stream().filter(StandbyWorker::getFollowing).count();
    boolean complete = following == live.stream().filter(client -> !client.suspended()).count();
    String state = complete ? "following" : "starting";
    return Standby.newBuilder()
        .setState(node.isEmpty() ? "missing" : state)
        .setNode(node)
        .addAllWorkers(workers)
        .build();
  }

  private static List<Worker> workers(List<Client> live) {
    return live.stream()
        .filter(client -> client.state() == ClientState.ATTACHED)
        .map(ClusterView::worker)
        .toList();
  }

  private static Worker worker(Client client) {
    return Worker.newBuilder()
        .setNode(client.nodeId())
        .setPid(client.workerPid())
        .setClient(client.id())
        .setClientProgram(client.process().program())
        .setClientHost(client.process().host())
        .setClientPid(client.process().pid())
        .build();
  }
}
