package dev.yonder.gateway.lease;

import static java.util.stream.Collectors.toSet;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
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
  private final StandbyStore standbys;
  private final NodeStore nodes;
  private final JournalAccess journal;
  private final InstantSource clock;

  public Reservations(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      StandbyStore standbys,
      NodeStore nodes,
      JournalAccess journal,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.standbys = standbys;
    this.nodes = nodes;
    this.journal = journal;
    this.clock = clock;
  }

  /** Refuses what no free GPU could make possible. */
  void check(ClientOptions options) throws RefusedException {
    if (options.standby() && !(journal.exists() && options.journal())) {
      throw new RefusedException(
          RefusalCode.UNSUPPORTED,
          "--standby (YONDER_STANDBY) needs a journal to read along in, and " + whyNoJournal());
    }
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

  /** Whether the client's next worker would be its standby. */
  boolean wouldPromote(Client client) {
    return standbys.ofClient(client.id()).isPresent()
        && leases
            .find(client.leaseId())
            .flatMap(lease -> promotion(lease, client, readyGpus(Set.of())))
            .isPresent();
  }

  /** Whether its spare GPU, or a free one, could take the lease. */
  boolean hasSomewhereElse(Lease lease) {
    List<OfferedGpu> gpus = readyGpus(Set.of());
    return spare(lease, gpus).or(() -> elsewhere(lease, gpus)).isPresent();
  }

  /** The lease's spare GPU, if its node could take the lease. */
  Optional<OfferedGpu> usableSpare(Lease lease) {
    return spare(lease, readyGpus(Set.of()));
  }

  /**
   * Gives a lease that is leaving or wants standbys a spare GPU, if it lacks one and one is free.
   */
  void reserveSpare(String leaseId) {
    try {
      database.atomically(
          () -> {
            Lease lease = leases.lock(leaseId).orElseThrow();
            if (lease.state() != LeaseState.ACTIVE || leases.spareOf(leaseId).isPresent()) {
              return;
            }
            boolean leaving = leases.isLeaving(leaseId, clock.instant());
            if (leaving || lease.wantsStandby()) {
              List<OfferedGpu> gpus = readyGpus(Set.of());
              elsewhere(lease, leaving ? gpus : unclaimed(gpus))
                  .ifPresent(place -> leases.holdSpare(lease, place));
            }
          });
    } catch (DuplicateKeyException | ConcurrencyFailureException _) {
      // Another lease took it first, so this one has none for now.
    }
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
    List<OfferedGpu> free = unclaimed(gpus);
    if (free.isEmpty()) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: " + whyNoneIsFree(gpus));
    }
    OfferedGpu place =
        free.stream()
            .filter(first -> !options.standby() || partner(first, free).isPresent())
            .findFirst()
            .orElse(null);
    if (place == null) {
      return noPartner(free.getFirst());
    }
    Lease lease =
        new Lease(
            "lease-" + Secrets.random(ID_BYTES),
            tenant,
            name,
            LeaseState.ACTIVE,
            place.node().id(),
            place.gpu().getUuid(),
            GpuModel.of(place.gpu()),
            clock.instant(),
            options.standby());
    leases.insert(lease);
    if (options.standby()) {
      leases.holdSpare(lease, partner(place, free).orElseThrow());
    }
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
    boolean running = live.stream().anyMatch(client -> client.state().isPlaced());
    OfferedGpu place = (running ? held(lease, gpus) : nextHome(lease, gpus)).orElse(null);
    if (place == null) {
      return running
          ? new Blocked(
              RefusalCode.UNAVAILABLE, lease.subject() + " has lost node " + lease.nodeId())
          : noneLike(lease);
    }
    if (options.standby() && !lease.wantsStandby()) {
      if (leases.spareOf(lease.id()).isEmpty()) {
        Optional<OfferedGpu> second = partner(place, unclaimed(gpus));
        if (second.isEmpty()) {
          return noPartner(place);
        }
        leases.holdSpare(lease, second.get());
      }
      leases.wantStandby(lease);
    }
    return new Reserved(
        add(running ? lease : leases.settle(lease, place), place, part, process, options), false);
  }

  private Outcome rejoin(Lease lease, Client client, List<OfferedGpu> gpus) {
    Instant now = clock.instant();
    List<Client> placed =
        clients.liveOf(lease.id()).stream().filter(other -> other.state().isPlaced()).toList();
    Optional<OfferedGpu> own = held(lease, gpus);
    Optional<OfferedGpu> promotion = promotion(lease, client, gpus);
    if (own.isPresent() && !placed.isEmpty()) {
      if (leases.isLeaving(lease.id(), now)) {
        return new Blocked(
            RefusalCode.UNAVAILABLE,
            "the lease's other processes are still leaving node " + lease.nodeId());
      }
      if (promotion.isEmpty() || promotion.equals(own)) {
        return again(lease, client, own.get());
      }
    }
    if (placed.stream().anyMatch(other -> !other.journaled())) {
      return new Blocked(
          RefusalCode.UNAVAILABLE,
          "node "
              + lease.nodeId()
              + " does not answer, and has a process of the lease with no journal");
    }
    Optional<OfferedGpu> next = promotion.or(() -> nextHome(lease, gpus));
    if (next.isEmpty()) {
      if (placed.isEmpty() && lease.state() == LeaseState.ACTIVE) {
        leases.suspend(lease);
      }
      leases.waitUntil(lease.id(), now.plus(PLACE_IN_LINE));
      return noneLike(lease);
    }
    // They follow once their node has dropped them.
    placed.forEach(other -> clients.detach(other, now, now.plus(Leases.RESUME_LIMIT)));
    return again(leases.settle(lease, next.get()), client, next.get());
  }

  /** For a lease that no worker ties to its GPU. One that is leaving stays if it has no choice. */
  private Optional<OfferedGpu> nextHome(Lease lease, List<OfferedGpu> gpus) {
    Optional<OfferedGpu> own = held(lease, gpus).filter(gpu -> gpu.node().takesLeases());
    Optional<OfferedGpu> other = spare(lease, gpus).or(() -> elsewhere(lease, gpus));
    return leases.isLeaving(lease.id(), clock.instant())
        ? other.or(() -> own)
        : own.or(() -> other);
  }

  /** The GPU of the client's standby, if the lease is there or can go there and lose no process. */
  private Optional<OfferedGpu> promotion(Lease lease, Client client, List<OfferedGpu> gpus) {
    Standby standby =
        standbys.ofClient(client.id()).filter(found -> found.follows(client)).orElse(null);
    if (standby == null) {
      return Optional.empty();
    }
    boolean othersCanFollow =
        clients.liveOf(lease.id()).stream()
            .filter(other -> !other.id().equals(client.id()) && other.state().isPlaced())
            .allMatch(Client::isProtected);
    return held(lease, gpus)
        .filter(standby::isAt)
        .or(() -> spare(lease, gpus).filter(gpu -> standby.isAt(gpu) && othersCanFollow));
  }

  private Optional<OfferedGpu> spare(Lease lease, List<OfferedGpu> gpus) {
    return leases
        .spareOf(lease.id())
        .flatMap(spare -> gpus.stream().filter(spare::isAt).findFirst())
        .filter(gpu -> gpu.node().takesLeases() && lease.model().matches(gpu));
  }

  /** The free GPUs, but for one for each lease that is waiting to recover or to move. */
  private List<OfferedGpu> unclaimed(List<OfferedGpu> gpus) {
    List<OfferedGpu> free = new ArrayList<>(gpus.stream().filter(Reservations::isFree).toList());
    for (Lease waiting : leases.wantingGpu(clock.instant())) {
      elsewhere(waiting, free).ifPresent(free::remove);
    }
    return free;
  }

  private Reserved again(Lease lease, Client client, OfferedGpu place) {
    String ticket = Secrets.random(TICKET_BYTES);
    String standby =
        standbys
            .ofClient(client.id())
            .filter(found -> found.follows(client) && found.isAt(place))
            .map(Standby::id)
            .orElse("");
    clients.reserveAgain(client, place.node(), Secrets.hash(ticket), clock.instant());
    return new Reserved(
        new Grant(lease, clients.find(client.id()).orElseThrow(), place, ticket, standby), false);
  }

  private String whyNoJournal() {
    return journal.exists() ? "it was started with --no-journal" : "the cluster has no journal";
  }

  private Grant add(
      Lease lease, OfferedGpu place, int part, ClientProcess process, ClientOptions options) {
    boolean journaled = journal.exists() && options.journal();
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
            journaled ? "" : whyNoJournal(),
            false,
            false,
            journaled && options.suspend() && !options.standby(),
            false,
            false);
    String ticket = Secrets.random(TICKET_BYTES);
    clients.insert(client, Secrets.hash(ticket), clock.instant());
    return new Grant(lease, client, place, ticket, "");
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

  /** Another of the free GPUs that is like the first, on another node if there is one. */
  private static Optional<OfferedGpu> partner(OfferedGpu first, List<OfferedGpu> free) {
    return free.stream()
        .filter(gpu -> !gpu.equals(first) && GpuModel.of(first.gpu()).matches(gpu))
        .min(Comparator.comparing(gpu -> gpu.node().id().equals(first.node().id())));
  }

  private static Blocked noPartner(OfferedGpu first) {
    return new Blocked(
        RefusalCode.NO_GPU,
        "no GPU is free for --standby (YONDER_STANDBY), which needs a second "
            + GpuModel.of(first.gpu()));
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
