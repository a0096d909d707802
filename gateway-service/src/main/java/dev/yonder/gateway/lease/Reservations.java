package dev.yonder.gateway.lease;

import static java.util.stream.Collectors.toSet;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Contender;
import dev.yonder.gateway.schedule.GpuModel;
import dev.yonder.gateway.schedule.Round;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.gateway.schedule.Vacancies;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.dao.QueryTimeoutException;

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

  /**
   * No GPU was taken. A moment later the outcome may differ.
   *
   * @param position its place in line for a GPU, or 0
   * @param preempted whether its lease has given way, and so is owed a GPU
   */
  record Blocked(RefusalCode code, String reason, int position, boolean preempted)
      implements Outcome {
    Blocked(RefusalCode code, String reason) {
      this(code, reason, 0, false);
    }
  }

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final StandbyStore standbys;
  private final NodeStore nodes;
  private final Scheduler scheduler;
  private final JournalAccess journal;
  private final InstantSource clock;

  public Reservations(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      StandbyStore standbys,
      NodeStore nodes,
      Scheduler scheduler,
      JournalAccess journal,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.standbys = standbys;
    this.nodes = nodes;
    this.scheduler = scheduler;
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

  Outcome reserve(Hello hello, Set<String> avoidedNodes) {
    return contend(
        () -> {
          Optional<Lease> live = leases.lockLive(hello.tenant(), hello.name());
          List<OfferedGpu> gpus = readyGpus(avoidedNodes);
          return live.isPresent() ? join(live.get(), gpus, hello) : begin(hello, gpus);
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
  Optional<OfferedGpu> preview(String tenant, String name, Terms terms) {
    Optional<Lease> live = leases.findLive(tenant, name);
    List<OfferedGpu> gpus = readyGpus(Set.of());
    Contender contender =
        live.map(Scheduler::contender)
            .orElseGet(() -> Contender.newLease(tenant, name, terms, clock.instant(), 1));
    return live.flatMap(lease -> held(lease, gpus))
        .or(() -> new Vacancies(gpus).choose(contender).stream().findFirst())
        .or(() -> gpus.stream().filter(contender.fits()).findFirst())
        // A program that asks for what the cluster lacks must get as far as cuInit, to hear that.
        .or(() -> gpus.stream().filter(_ -> live.isEmpty()).findFirst());
  }

  private Outcome contend(Supplier<Outcome> work) {
    try {
      return database.inTransaction(work);
    } catch (DuplicateKeyException | ConcurrencyFailureException | QueryTimeoutException e) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: another lease took it first");
    }
  }

  /** In order of preference: free before leased, and real before simulated. */
  private List<OfferedGpu> readyGpus(Set<String> avoidedNodes) {
    return nodes.gpus().stream()
        .filter(offered -> offered.node().state() == NodeState.READY)
        .filter(offered -> !avoidedNodes.contains(offered.node().id()))
        .sorted(
            Comparator.comparing((OfferedGpu offered) -> !offered.isFree())
                .thenComparing(offered -> offered.gpu().getSimulated()))
        .toList();
  }

  private Outcome begin(Hello hello, List<OfferedGpu> gpus) {
    Contender contender = scheduler.contender(hello);
    Round round = scheduler.playWith(contender, gpus);
    Round.Turn turn = round.turnOf(contender);
    if (!turn.isServed()) {
      return Obstacles.notServed(round, turn, gpus);
    }
    if (!scheduler.charge(hello.tenant(), contender.charge())) {
      return Obstacles.quotaSpent(hello.tenant());
    }
    OfferedGpu place = turn.given().getFirst();
    Terms terms = contender.terms();
    Instant now = clock.instant();
    Lease lease =
        new Lease(
            "lease-" + Secrets.random(ID_BYTES),
            hello.tenant(),
            hello.name(),
            LeaseState.ACTIVE,
            place.node().id(),
            place.gpu().getUuid(),
            GpuModel.of(place.gpu()),
            now,
            hello.options().standby(),
            hello.token().user(),
            terms,
            terms.maxTime().isZero() ? null : now.plus(terms.maxTime()),
            false,
            "");
    leases.insert(lease);
    if (lease.wantsStandby()) {
      leases.holdSpare(lease, turn.given().getLast());
    }
    return new Reserved(add(lease, place, 0, hello), true);
  }

  private Outcome join(Lease lease, List<OfferedGpu> gpus, Hello hello) {
    ClientOptions options = hello.options();
    if (lease.isCancelled()) {
      return new Blocked(RefusalCode.CANCELLED, lease.whyCancelled());
    }
    if (lease.preempted() && lease.state() == LeaseState.ACTIVE) {
      return Obstacles.givingWay(lease);
    }
    if (!gpus.stream().filter(lease::isAt).allMatch(options.terms()::accept)) {
      return new Blocked(
          RefusalCode.BAD_REQUEST,
          "%s has begun on %s, and this process asks for %s"
              .formatted(lease.subject(), lease.model(), options.terms().needs()));
    }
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
          : waitForHome(lease);
    }
    if (options.standby() && !lease.wantsStandby()) {
      if (!scheduler.charge(lease.tenant(), lease.state() == LeaseState.ACTIVE ? 1 : 2)) {
        return Obstacles.quotaSpent(lease.tenant());
      }
      if (leases.spareOf(lease.id()).isEmpty()) {
        Optional<OfferedGpu> second =
            Vacancies.partner(place, unclaimed(gpus).stream().filter(lease::fits).toList());
        if (second.isEmpty()) {
          return new Blocked(RefusalCode.NO_GPU, Obstacles.noPartner(place));
        }
        leases.holdSpare(lease, second.get());
      }
      leases.wantStandby(lease);
    }
    return new Reserved(
        add(running ? lease : leases.settle(lease, place, clock.instant()), place, part, hello),
        false);
  }

  private Outcome rejoin(Lease lease, Client client, List<OfferedGpu> gpus) {
    Instant now = clock.instant();
    List<Client> placed =
        clients.liveOf(lease.id()).stream().filter(other -> other.state().isPlaced()).toList();
    if (lease.isCancelled()) {
      return new Blocked(RefusalCode.CANCELLED, lease.whyCancelled());
    }
    if (lease.preempted() && lease.state() == LeaseState.ACTIVE) {
      // A busy program asks to come back before its node has reported that it left.
      if (!placed.isEmpty()) {
        return Obstacles.givingWay(lease);
      }
      leases.suspend(lease, now);
      return waitForHome(lease);
    }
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
        leases.suspend(lease, now);
      }
      return waitForHome(lease);
    }
    // They follow once their node has dropped them.
    placed.forEach(other -> clients.detach(other, now, now.plus(Leases.RESUME_LIMIT)));
    return again(leases.settle(lease, next.get(), now), client, next.get());
  }

  private Blocked waitForHome(Lease lease) {
    leases.waitUntil(lease.id(), clock.instant().plus(PLACE_IN_LINE));
    return Obstacles.noHome(lease, scheduler.play(List.of(), List.of()).standingOf(lease.tenant()));
  }

  /** For a lease that no worker ties to its GPU. One that is leaving stays if it has no choice. */
  private Optional<OfferedGpu> nextHome(Lease lease, List<OfferedGpu> gpus) {
    if (lease.state() == LeaseState.SUSPENDED) {
      Contender contender = Scheduler.contender(lease);
      return spare(lease, gpus)
          .or(
              () ->
                  scheduler.playWith(contender, gpus).turnOf(contender).given().stream()
                      .findFirst())
          .filter(_ -> scheduler.charge(lease.tenant(), lease.charge()));
    }
    Optional<OfferedGpu> own = held(lease, gpus).filter(OfferedGpu::takesLeases);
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
        .filter(gpu -> gpu.takesLeases() && lease.fits(gpu));
  }

  /** The free GPUs that nobody is waiting for. */
  private List<OfferedGpu> unclaimed(List<OfferedGpu> gpus) {
    return scheduler.play(gpus, scheduler.contenders()).left();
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

  private Grant add(Lease lease, OfferedGpu place, int part, Hello hello) {
    ClientOptions options = hello.options();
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
            hello.process(),
            journaled,
            options.strictReplay(),
            journaled ? "" : whyNoJournal(),
            false,
            false,
            journaled && options.suspend() && !options.standby(),
            false,
            false);
    String ticket = Secrets.random(TICKET_BYTES);
    clients.insert(client, hello.token().id(), Secrets.hash(ticket), clock.instant());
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
        .filter(gpu -> gpu.isFree() && lease.fits(gpu))
        .min(Comparator.comparing(gpu -> gpu.node().id().equals(lease.nodeId())));
  }
}
