package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Contender;
import dev.yonder.gateway.schedule.GpuModel;
import dev.yonder.gateway.schedule.Round;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.gateway.schedule.Vacancies;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.v1.TenantInfo;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Holds requests to their tenants' limits, and plays a {@link Round} from what the database says.
 * Nobody is given a GPU here: each takes its own when it next asks. Thread-safe.
 */
public final class Scheduler {
  /** A request in the queue, and its {@link Round.Turn#position}. */
  public record InLine(Waiter waiter, int position) {}

  private final LeaseStore leases;
  private final WaiterStore waiters;
  private final NodeStore nodes;
  private final Tenants tenants;
  private final InstantSource clock;

  public Scheduler(
      LeaseStore leases,
      WaiterStore waiters,
      NodeStore nodes,
      Tenants tenants,
      InstantSource clock) {
    this.leases = leases;
    this.waiters = waiters;
    this.nodes = nodes;
    this.tenants = tenants;
    this.clock = clock;
  }

  /** Every tenant's waiting requests, in their order. */
  public List<InLine> queue() {
    Map<Contender, Waiter> asking = new HashMap<>();
    waiters.asking(clock.instant()).forEach(waiter -> asking.put(waiter.contender(), waiter));
    List<Contender> all = Stream.concat(resuming(), asking.keySet().stream()).toList();
    List<InLine> queue = new ArrayList<>();
    for (Round.Turn turn : play(nodes.gpus(), all).turns()) {
      Waiter waiter = asking.get(turn.contender());
      if (waiter != null) {
        queue.add(new InLine(waiter, turn.position()));
      }
    }
    return queue;
  }

  /** The request, with its tenant's greatest time. Refuses what no wait could make possible. */
  Hello allow(Hello hello) throws RefusedException {
    TenantInfo tenant = tenants.find(hello.tenant()).orElseThrow();
    Terms terms = hello.options().terms();
    Duration greatest = Duration.ofSeconds(tenant.getMaxLeaseSeconds());
    if (leases.findLive(hello.tenant(), hello.name()).isEmpty()) {
      if (!hello.token().admin() && terms.priority() > tenant.getMaxPriority()) {
        throw forbidden(
            "--priority (YONDER_PRIORITY) is %d, and tenant %s may ask for at most %d"
                .formatted(terms.priority(), tenant.getName(), tenant.getMaxPriority()));
      }
      if (!greatest.isZero() && terms.maxTime().compareTo(greatest) > 0) {
        throw forbidden(
            "--max-time (YONDER_MAX_TIME) is %s, and a lease of tenant %s may last at most %s"
                .formatted(
                    Durations.format(terms.maxTime()),
                    tenant.getName(),
                    Durations.format(greatest)));
      }
      if (tenant.getMaxGpus() != Tenants.NO_QUOTA && hello.options().gpus() > tenant.getMaxGpus()) {
        throw forbidden(
            "it can never fit: it needs %s, and the quota of tenant %s is %d"
                .formatted(
                    hello.options().standby() ? "2 GPUs, one for --standby" : "1 GPU",
                    tenant.getName(),
                    tenant.getMaxGpus()));
      }
      requireFit(hello.options());
    } else if (!hello.token().admin()) {
      // It is only joining, but its terms stay in the queue if the lease ends meanwhile.
      terms = terms.withPriority(Math.min(terms.priority(), tenant.getMaxPriority()));
    }
    Terms allowed = terms.maxTime().isZero() ? terms.withMaxTime(greatest) : terms;
    return new Hello(hello.token(), hello.name(), hello.process(), hello.options().with(allowed));
  }

  /** All that want a GPU now. */
  List<Contender> contenders() {
    return Stream.concat(
            resuming(), waiters.asking(clock.instant()).stream().map(Waiter::contender))
        .toList();
  }

  /** It keeps the place that it has in the queue, if it has one. */
  Contender contender(Hello hello) {
    Instant since =
        waiters.find(hello.tenant(), hello.name()).map(Waiter::since).orElse(clock.instant());
    return Contender.newLease(
        hello.tenant(), hello.name(), hello.options().terms(), since, hello.options().gpus());
  }

  static Contender contender(Lease lease) {
    boolean moving = lease.state() == LeaseState.ACTIVE;
    return new Contender(
        lease.tenant(),
        lease.name(),
        lease.terms(),
        true,
        lease.createdAt(),
        1,
        moving ? 0 : lease.charge(),
        lease::fits);
  }

  Round play(List<OfferedGpu> gpus, List<Contender> contenders) {
    return new Round(gpus, tenants.standings(leases.heldByTenant()), contenders);
  }

  /** A round with one who is asking now. A lease that has run yields only to a higher priority. */
  Round playWith(Contender asker, List<OfferedGpu> gpus) {
    Stream<Contender> others =
        contenders().stream()
            .filter(other -> !other.isFor(asker.tenant(), asker.name()))
            .filter(other -> !asker.resuming() || other.priority() > asker.priority());
    return play(gpus, Stream.concat(others, Stream.of(asker)).toList());
  }

  /** In the transaction that takes the GPUs. False if they would be more than the quota. */
  boolean charge(String tenant, int gpus) {
    int quota = tenants.lock(tenant).getMaxGpus();
    if (quota != Tenants.NO_QUOTA && leases.heldByTenant().getOrDefault(tenant, 0) + gpus > quota) {
      return false;
    }
    tenants.noteTurn(tenant);
    return true;
  }

  private Stream<Contender> resuming() {
    return leases.wantingGpu(clock.instant()).stream().map(Scheduler::contender);
  }

  /** Nodes that are away count, since they may return. With none known yet, nothing is certain. */
  private void requireFit(ClientOptions options) throws RefusedException {
    if (!options.standby() && options.terms().acceptAny()) {
      return;
    }
    List<OfferedGpu> known = nodes.gpus();
    List<OfferedGpu> fit = known.stream().filter(options.terms()::accept).toList();
    if (fit.isEmpty() && !known.isEmpty()) {
      throw new RefusedException(
          RefusalCode.NO_GPU,
          "it can never fit: it needs %s, and 0 of the cluster's %d GPUs are that; it has %s"
              .formatted(options.terms().needs(), known.size(), inventory(known)));
    }
    if (options.standby()
        && !fit.isEmpty()
        && fit.stream().noneMatch(first -> Vacancies.partner(first, fit).isPresent())) {
      throw new RefusedException(
          RefusalCode.NO_GPU,
          "it can never fit: --standby (YONDER_STANDBY) needs a second %s, and the cluster has 1"
              .formatted(GpuModel.of(fit.getFirst().gpu())));
    }
  }

  private static String inventory(List<OfferedGpu> gpus) {
    Map<String, Integer> counts = new TreeMap<>();
    for (OfferedGpu offered : gpus) {
      String labels = offered.node().labels().toString();
      counts.merge(
          offered.gpu().getName() + (labels.isEmpty() ? "" : " (" + labels + ")"), 1, Integer::sum);
    }
    return counts.entrySet().stream()
        .map(kind -> kind.getValue() + " " + kind.getKey())
        .collect(Collectors.joining(", "));
  }

  private static RefusedException forbidden(String reason) {
    return new RefusedException(RefusalCode.FORBIDDEN, reason);
  }
}
