package dev.yonder.gateway.lease;

import static java.util.stream.Collectors.toSet;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.service.Secrets;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DuplicateKeyException;

/**
 * Chooses a client's GPU and part, and stores the choice. Thread-safe: of two threads or gateways
 * that choose the same, the database's constraints let only one through.
 */
public final class Reservations {
  /** How many parts a lease's address range has, and so how many processes it can have at once. */
  static final int PARTS = 40;

  private static final long FIRST_EPOCH = 1;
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
  private final InstantSource clock;

  public Reservations(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.clock = clock;
  }

  Outcome reserve(String tenant, String name, ClientProcess process, Set<String> avoidedNodes) {
    try {
      return database.inTransaction(
          () -> {
            Optional<Lease> live = leases.lockLive(tenant, name);
            List<OfferedGpu> gpus =
                readyGpus().filter(gpu -> !avoidedNodes.contains(gpu.node().id())).toList();
            return live.isPresent()
                ? join(live.get(), gpus, process)
                : begin(tenant, name, gpus, process);
          });
    } catch (DuplicateKeyException | ConcurrencyFailureException e) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: another lease took it first");
    }
  }

  /** The lease's GPU, or else the one that it would be given, now or once that one is free. */
  Optional<OfferedGpu> preview(String tenant, String name) {
    Optional<Lease> live = leases.findLive(tenant, name);
    return readyGpus().filter(gpu -> live.isEmpty() || holds(live.get(), gpu)).findFirst();
  }

  /** In order of preference: free before leased, and real before simulated. */
  private Stream<OfferedGpu> readyGpus() {
    return nodes.gpus().stream()
        .filter(offered -> offered.node().state() == NodeState.READY)
        .sorted(
            Comparator.comparing(OfferedGpu::leased)
                .thenComparing(offered -> offered.gpu().getSimulated()));
  }

  private Outcome begin(String tenant, String name, List<OfferedGpu> gpus, ClientProcess process) {
    if (gpus.isEmpty()) {
      return new Blocked(RefusalCode.NO_GPU, "no GPU is free: the cluster has no ready node");
    }
    OfferedGpu place = gpus.getFirst();
    if (place.leased()) {
      return new Blocked(
          RefusalCode.NO_GPU,
          "no GPU is free: %d of %d leased; `yonder status` lists the leases"
              .formatted(gpus.size(), gpus.size()));
    }
    Lease lease =
        new Lease(
            "lease-" + Secrets.random(ID_BYTES),
            tenant,
            name,
            LeaseState.ACTIVE,
            place.node().id(),
            place.gpu().getUuid(),
            clock.instant());
    leases.insert(lease);
    return new Reserved(add(lease, place, 0, process), true);
  }

  private Outcome join(Lease lease, List<OfferedGpu> gpus, ClientProcess process) {
    String subject = "lease " + PeerText.quote(lease.name());
    Optional<OfferedGpu> place = gpus.stream().filter(gpu -> holds(lease, gpu)).findFirst();
    if (place.isEmpty()) {
      return new Blocked(RefusalCode.UNAVAILABLE, subject + " has lost node " + lease.nodeId());
    }
    Set<Integer> taken = clients.liveOf(lease.id()).stream().map(Client::part).collect(toSet());
    int part = IntStream.range(0, PARTS).filter(each -> !taken.contains(each)).min().orElse(-1);
    if (part < 0) {
      return new Blocked(
          RefusalCode.UNAVAILABLE,
          subject + " already has " + PARTS + " processes on its GPU, which is the limit");
    }
    return new Reserved(add(lease, place.get(), part, process), false);
  }

  private Grant add(Lease lease, OfferedGpu place, int part, ClientProcess process) {
    Client client =
        new Client(
            "client-" + Secrets.random(ID_BYTES),
            lease.id(),
            part,
            ClientState.RESERVED,
            FIRST_EPOCH,
            place.node().id(),
            place.node().incarnation(),
            0,
            0,
            process);
    String ticket = Secrets.random(TICKET_BYTES);
    clients.insert(client, Secrets.hash(ticket), clock.instant());
    return new Grant(lease, client, place, ticket);
  }

  private static boolean holds(Lease lease, OfferedGpu offered) {
    return offered.node().id().equals(lease.nodeId())
        && offered.gpu().getUuid().equals(lease.gpuUuid());
  }
}
