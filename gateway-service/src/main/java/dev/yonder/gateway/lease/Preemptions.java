package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Contender;
import dev.yonder.gateway.schedule.Round;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.protocol.handshake.PeerText;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Suspends leases whose GPUs a higher priority is waiting for. A mark in the database keeps such a
 * lease from taking its GPU back, and lets the next gateway finish. Called on one thread.
 */
public final class Preemptions {
  private static final Logger log = LoggerFactory.getLogger(Preemptions.class);

  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Scheduler scheduler;
  private final Suspensions suspensions;
  private final Audit audit;
  private final InstantSource clock;

  public Preemptions(
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      Scheduler scheduler,
      Suspensions suspensions,
      Audit audit,
      InstantSource clock) {
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.scheduler = scheduler;
    this.suspensions = suspensions;
    this.audit = audit;
    this.clock = clock;
  }

  public void makeRoom() {
    List<Contender> contenders = scheduler.contenders();
    if (!contenders.isEmpty()) {
      List<OfferedGpu> gpus = nodes.gpus();
      choose(scheduler.play(gpus, contenders), gpus);
    }
    leases.slowToGiveWay(clock.instant()).forEach(this::order);
  }

  /** Marks one lease for each that waits, unless one that is giving way already will do. */
  private void choose(Round round, List<OfferedGpu> gpus) {
    Map<Lease, OfferedGpu> candidates = new LinkedHashMap<>();
    leases.preemptible(clock.instant()).stream()
        .sorted(Comparator.comparing(lease -> !lease.preempted()))
        .forEach(
            lease ->
                gpus.stream()
                    .filter(gpu -> lease.isAt(gpu) && gpu.takesLeases())
                    .forEach(gpu -> candidates.put(lease, gpu)));
    Map<String, Boolean> willing = new HashMap<>();
    Map<String, Integer> rooms = new HashMap<>();
    for (Round.Turn turn : round.turns()) {
      Contender waiter = turn.contender();
      // One victim is no use to a lease that needs two GPUs, and one that is moving has a GPU.
      if (turn.isServed() || waiter.charge() != 1) {
        continue;
      }
      int room = rooms.getOrDefault(waiter.tenant(), round.standingOf(waiter.tenant()).room());
      Lease victim =
          candidates.entrySet().stream()
              .filter(
                  held ->
                      held.getKey().terms().priority() < waiter.priority()
                          && waiter.fits().test(held.getValue()))
              .map(Map.Entry::getKey)
              .filter(lease -> room >= (lease.tenant().equals(waiter.tenant()) ? 0 : 1))
              .filter(
                  lease ->
                      lease.preempted() || willing.computeIfAbsent(lease.id(), this::canGiveWay))
              .findFirst()
              .orElse(null);
      if (victim != null) {
        candidates.remove(victim);
        rooms.put(waiter.tenant(), victim.tenant().equals(waiter.tenant()) ? room : room - 1);
        mark(victim, waiter);
      }
    }
  }

  private boolean canGiveWay(String leaseId) {
    return clients.liveOf(leaseId).stream()
        .allMatch(client -> client.suspendable() && (client.suspended() || client.isSettled()));
  }

  private void mark(Lease victim, Contender waiter) {
    if (!victim.preempted() && leases.setPreempted(victim, true)) {
      log.info("{} gives way to priority {}", victim.subject(), waiter.priority());
      audit.noteOwn(
          victim.tenant(),
          "lease.preempt",
          "%s %s, of priority %d, for priority %d"
              .formatted(
                  victim.id(),
                  PeerText.quote(victim.name()),
                  victim.terms().priority(),
                  waiter.priority()));
    }
  }

  private void order(Lease lease) {
    List<Client> live = clients.liveOf(lease.id());
    if (live.stream().allMatch(Client::suspendable)) {
      suspensions.begin(
          lease,
          live.stream().filter(client -> client.state() == ClientState.ATTACHED).toList(),
          false);
    } else {
      // A process that has opted out joined just before the mark.
      leases.setPreempted(lease, false);
    }
  }
}
