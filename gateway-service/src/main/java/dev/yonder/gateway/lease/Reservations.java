package dev.yonder.gateway.lease;

import static java.util.stream.Collectors.toSet;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.service.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DuplicateKeyException;

/**
 * Chooses a client's GPU and part, and stores the choice. Thread-safe: of two threads or gateways
 * that choose the same, the database's constraints let only one through.
 */
public final class Reservations {
  /** How many parts a lease's address range has, and so how many processes it can have at once. */
  static final int PARTS = 40;

  /** Several times the interval at which a waiting client asks again. */
  static final Duration PLACE_IN_LINE = Duration.ofSeconds(5);

  private static final int ID_BYTES = 6;
  private static final int TICKET_BYTES = 32;

  sealed interface Outcome {}

  record Reserved(Grant grant, boolean newLease) implements Outcome {}

  /** Nothing was stored. A moment later the outcome may differ. */
  record Blocked(RefusalCode code, String reason) implements Outcome {}

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final JournalAccess journal;
  private final InstantSource clock;

  public Reservations(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      JournalAccess journal,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.journal = journal;
    this.clock = clock;
  }

  Outcome reserve(
      String tenant,
      String name,
      ClientProcess process,
      ClientOptions options,
      Set<String> avoidedNodes) {
    return contend(
        () -> {
          Optional<Lease> live = leases.lockLive(tenant, name);
          List<OfferedGpu> gpus = readyGpus(avoidedNodes);
          return live.isPresent()
              ? join(live.get(), gpus, process, options)
              : begin(tenant, name, gpus, process, options);
        });
  }

  /**
   * Begins a detached client's next epoch, on its lease's GPU or on the one that the lease moves
   * to.
   */
  Outcome reserveAgain(Client client, Set<String> avoidedNodes) {
    return contend(
        () -> {
          Lease lease = leases.lock(client.leaseId()).orElseThrow();
          Optional<Client> current =
              clients.find(client.id()).filter(found -> found.state() == ClientState.DETACHED);
          if (current.isEmpty()) {
            return new Blocked(
                RefusalCode.UNAVAILABLE, "another recovery of this client is under way");
          }
          return rejoin(lease, current.get(), readyGpus(avoidedNodes));
        });
  }

  /** Whether a free GPU, other than its own, could take the lease. */
  boolean hasSomewhereElse(Lease lease) {
    return elsewhere(lease, readyGpus(Set.of())).isPresent();
  }

  /** The lease's GPU, or else the one that it would be given, now or once that one is free. */
  Optional<OfferedGpu> preview(String tenant, String name) {
    Optional<Lease> live = leases.findLive(tenant, name);
    List<OfferedGpu> gpus = readyGpus(Set.of());
    return live.flatMap(lease -> held(lease, gpus))
        .or(
            () ->
                gpus.stream()
                    .filter(gpu -> live.isEmpty() || live.get().model().matches(gpu))
                    .findFirst());
  }

  private Outcome contend(Supplier<Outcome> work) {
    try {
      return database.inTransaction(work);
    } catch (DuplicateKeyException | ConcurrencyFailureException e) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: another lease took it first");
    }
  }

  /** In order of preference: free before leased, and real before simulated. */
  private List<OfferedGpu> readyGpus(Set<String> avoidedNodes) {
    return nodes.gpus().stream()
        .filter(offered -> offered.node().state() == NodeState.READY)
        .filter(offered -> !avoidedNodes.contains(offered.node().id()))
        .sorted(
            Comparator.comparing((OfferedGpu offered) -> !isFree(offered))
                .thenComparing(offered -> offered.gpu().getSimulated()))
        .toList();
  }

  private Outcome begin(
      String tenant,
      String name,
      List<OfferedGpu> gpus,
      ClientProcess process,
      ClientOptions options) {
    List<OfferedGpu> free = new ArrayList<>(gpus.stream().filter(Reservations::isFree).toList());
    for (Lease waiting : leases.wantingGpu(clock.instant())) {
      elsewhere(waiting, free).ifPresent(free::remove);
    }
    if (free.isEmpty()) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: " + whyNoneIsFree(gpus));
    }
    OfferedGpu place = free.getFirst();
    Lease lease =
        new Lease(
            "lease-" + Secrets.random(ID_BYTES),
            tenant,
            name,
            LeaseState.ACTIVE,
            place.node().id(),
            place.gpu().getUuid(),
            GpuModel.of(place.gpu()),
            clock.instant());
    leases.insert(lease);
    return new Reserved(add(lease, place, 0, process, options), true);
  }

  private Outcome join(
      Lease lease, List<OfferedGpu> gpus, ClientProcess process, ClientOptions options) {
    List<Client> live = clients.liveOf(lease.id());
    Set<Integer> taken = live.stream().map(Client::part).collect(toSet());
    int part = IntStream.range(0, PARTS).filter(each -> !taken.contains(each)).min().orElse(-1);
    if (part < 0) {
      return new Blocked(
          RefusalCode.UNAVAILABLE,
          lease.subject() + " already has " + PARTS + " processes on its GPU, which is the limit");
    }
    if (live.stream().anyMatch(client -> client.state().isPlaced())) {
      return held(lease, gpus)
          .<Outcome>map(place -> new Reserved(add(lease, place, part, process, options), false))
          .orElseGet(
              () ->
                  new Blocked(
                      RefusalCode.UNAVAILABLE,
                      lease.subject() + " has lost node " + lease.nodeId()));
    }
    return nextHome(lease, gpus)
        .<Outcome>map(
            place ->
                new Reserved(
                    add(leases.settle(lease, place), place, part, process, options), false))
        .orElseGet(() -> noneLike(lease));
  }

  private Outcome rejoin(Lease lease, Client client, List<OfferedGpu> gpus) {
    Instant now = clock.instant();
    List<Client> placed =
        clients.liveOf(lease.id()).stream().filter(other -> other.state().isPlaced()).toList();
    Optional<OfferedGpu> own = held(lease, gpus);
    if (own.isPresent() && !placed.isEmpty()) {
      return leases.isLeaving(lease.id(), now)
          ? new Blocked(
              RefusalCode.UNAVAILABLE,
              "the lease's other processes are still leaving node " + lease.nodeId())
          : again(lease, client, own.get());
    }
    if (placed.stream().anyMatch(other -> !other.journaled())) {
      return new Blocked(
          RefusalCode.UNAVAILABLE,
          "node "
              + lease.nodeId()
              + " does not answer, and has a process of the lease with no journal");
    }
    Optional<OfferedGpu> next = nextHome(lease, gpus);
    if (next.isEmpty()) {
      if (placed.isEmpty() && lease.state() == LeaseState.ACTIVE) {
        leases.suspend(lease);
      }
      leases.waitUntil(lease.id(), now.plus(PLACE_IN_LINE));
      return noneLike(lease);
    }
    // Their node is told to drop them when it next reports, and then they follow.
    placed.forEach(other -> clients.detach(other, now, now.plus(Leases.RESUME_LIMIT)));
    return again(leases.settle(lease, next.get()), client, next.get());
  }

  /** For a lease that no worker ties to its GPU. One that is leaving stays if it has no choice. */
  private Optional<OfferedGpu> nextHome(Lease lease, List<OfferedGpu> gpus) {
    Optional<OfferedGpu> own = held(lease, gpus).filter(gpu -> gpu.node().takesLeases());
    return leases.isLeaving(lease.id(), clock.instant())
        ? elsewhere(lease, gpus).or(() -> own)
        : own.or(() -> elsewhere(lease, gpus));
  }

  private Reserved again(Lease lease, Client client, OfferedGpu place) {
    String ticket = Secrets.random(TICKET_BYTES);
    clients.reserveAgain(client, place.node(), Secrets.hash(ticket), clock.instant());
    return new Reserved(
        new Grant(lease, clients.find(client.id()).orElseThrow(), place, ticket), false);
  }

  private Grant add(
      Lease lease, OfferedGpu place, int part, ClientProcess process, ClientOptions options) {
    boolean journaled = journal.exists() && options.journal();
    String whyNot =
        journal.exists() ? "it was started with --no-journal" : "the cluster has no journal";
    Client client =
        new Client(
            "client-" + Secrets.random(ID_BYTES),
            lease.id(),
            part,
            ClientState.RESERVED,
            Client.FIRST_EPOCH,
            place.node().id(),
            place.node().incarnation(),
            0,
            0,
            process,
            journaled,
            options.strictReplay(),
            journaled ? "" : whyNot,
            false,
            false);
    String ticket = Secrets.random(TICKET_BYTES);
    clients.insert(client, Secrets.hash(ticket), clock.instant());
    return new Grant(lease, client, place, ticket);
  }

  private static Optional<OfferedGpu> held(Lease lease, List<OfferedGpu> gpus) {
    return gpus.stream()
        .filter(
            gpu ->
                lease.state() == LeaseState.ACTIVE && lease.isAt(gpu) && lease.model().matches(gpu))
        .findFirst();
  }

  /** A free GPU of the lease's model, on another node if there is one. */
  private static Optional<OfferedGpu> elsewhere(Lease lease, List<OfferedGpu> gpus) {
    return gpus.stream()
        .filter(gpu -> isFree(gpu) && lease.model().matches(gpu))
        .min(Comparator.comparing(gpu -> gpu.node().id().equals(lease.nodeId())));
  }

  private static boolean isFree(OfferedGpu offered) {
    return !offered.leased() && offered.node().takesLeases();
  }

  private static Blocked noneLike(Lease lease) {
    return new Blocked(
        RefusalCode.NO_GPU,
        "no GPU is free: " + lease.subject() + " needs one like its first, " + lease.model());
  }

  private static String whyNoneIsFree(List<OfferedGpu> gpus) {
    if (gpus.isEmpty()) {
      return "the cluster has no ready node";
    }
    long leased = gpus.stream().filter(OfferedGpu::leased).count();
    String rest =
        leased < gpus.size()
            ? ", and the rest draining or kept for leases that are recovering"
            : "";
    return "%d of %d leased%s; `yonder status` lists the leases"
        .formatted(leased, gpus.size(), rest);
  }
}
