package dev.yonder.gateway.lease;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeReport;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows placed clients until they have gone, and ends each lease with its last client.
 * Thread-safe: it keeps nothing in memory, and the database orders its changes.
 */
public final class Leases {
  private static final Logger log = LoggerFactory.getLogger(Leases.class);

  /** Far longer than a placement takes. Only one that a gateway's death cut short gets this old. */
  private static final Duration RESERVATION_TIMEOUT = Duration.ofSeconds(10);

  /** How long a client whose connections have ended has to show that it is still there. */
  public static final Duration RECONNECT_LIMIT = Duration.ofSeconds(3);

  /** How long a client that may be alive stays resumable. */
  static final Duration RESUME_LIMIT = Duration.ofMinutes(10);

  /** How long a GPU is kept for a lease that has no worker on it. */
  static final Duration GPU_HOLD = Duration.ofSeconds(15);

  private static final int REASON_CHARACTERS = 255;

  private final Database database;
  private final LeaseStore leases;
  private final ClientStore clients;
  private final NodeStore nodes;
  private final Tally tally;
  private final InstantSource clock;
  private final Instant startedAt;

  public Leases(
      Database database,
      LeaseStore leases,
      ClientStore clients,
      NodeStore nodes,
      Tally tally,
      InstantSource clock) {
    this.database = database;
    this.leases = leases;
    this.clients = clients;
    this.nodes = nodes;
    this.tally = tally;
    this.clock = clock;
    this.startedAt = clock.instant();
  }

  /** The ready node of the placed client that has this ticket, which is noted as being relayed. */
  public Optional<Node> nodeFor(String ticket) {
    Optional<Client> client =
        clients.findLive(Secrets.hash(ticket)).filter(found -> found.state().isPlaced());
    client.ifPresent(found -> clients.noteRelayed(found, clock.instant()));
    return client.flatMap(found -> nodes.findReady(found.nodeId(), found.nodeIncarnation()));
  }

  /** Takes in a node's report, and returns the clients that the node must drop. */
  public List<ClientEpoch> reconcile(NodeReport report) {
    report.getEndedList().forEach(this::count);
    report.getClientsList().forEach(this::count);
    Map<ClientEpoch, ClientReport> running = byEpoch(report.getClientsList());
    Map<ClientEpoch, ClientReport> ended = byEpoch(report.getEndedList());
    List<ClientEpoch> dropped = new ArrayList<>();
    for (Client client : clients.liveOn(report.getNode())) {
      ClientReport last = ended.get(client.atEpoch());
      if (last != null) {
        workerEnded(client, last);
      } else if (client.state().isPlaced()) {
        ClientReport seen = running.remove(client.atEpoch());
        if (seen != null) {
          follow(client, seen);
          if (hasExited(client, seen)) {
            // It ends once its worker is reported gone, and its GPU is truly free.
            dropped.add(client.atEpoch());
          }
        } else if (client.state() != ClientState.RESERVED
            && client.admission() <= report.getAdmissions()) {
          workerEnded(client, ClientReport.getDefaultInstance());
        }
      }
    }
    // An epoch is stored before its node hears of it, so those that are left are truly over.
    dropped.addAll(running.keySet());
    return dropped;
  }

  /** Ends or detaches the clients that no node will ever report on. */
  public void endAbandoned() {
    for (Client client : clients.stranded()) {
      lose(client, RESUME_LIMIT, "node " + client.nodeId() + " has gone");
    }
    for (Client client : clients.reservedBefore(clock.instant().minus(RESERVATION_TIMEOUT))) {
      withdraw(client, "its placement was cut short");
    }
  }

  /** Ends the clients that did not recover in time, and frees the GPUs that nobody came back to. */
  public void expire() {
    Instant now = clock.instant();
    // A presence connection that the last gateway held has had no chance to be renewed.
    boolean evenIfPresent = !isNew();
    for (Client client : clients.expired(now, evenIfPresent)) {
      endIf(
          client,
          () -> clients.expired(now, evenIfPresent).contains(client),
          "its program did not come back");
    }
    Instant cutoff = now.minus(GPU_HOLD);
    for (Lease lease : leases.unusedSince(cutoff)) {
      database.atomically(
          () -> {
            leases.lock(lease.id());
            if (leases.unusedSince(cutoff).contains(lease)) {
              leases.suspend(lease, now);
              log.info("{} is suspended: its programs have not come back", lease.subject());
            }
          });
    }
  }

  /** Forgets the leases that ended longer ago than this. */
  public void prune(Duration age) {
    leases.prune(clock.instant().minus(age));
  }

  /** Undoes a placement that the client never heard of. */
  void withdraw(Client client, String reason) {
    if (client.epoch() == Client.FIRST_EPOCH) {
      end(client, reason);
    } else {
      lose(client, RESUME_LIMIT, reason);
    }
  }

  private void follow(Client client, ClientReport seen) {
    if (seen.getWorkerPid() == 0) {
      return;
    }
    if (client.state() == ClientState.ADMITTED) {
      clients.attach(client, seen.getWorkerPid());
    }
    String reason = PeerText.oneLine(seen.getUnprotectedReason(), REASON_CHARACTERS);
    boolean restoring = client.restoring() && !seen.getRestored();
    if (client.journaled()
        && (restoring != client.restoring()
            || seen.getIdle() != client.idle()
            || !reason.equals(client.unprotectedReason()))) {
      clients.noteCondition(client, reason, restoring, seen.getIdle());
    }
  }

  /** Whether the program closed its connections, and nothing says that it is still there. */
  private boolean hasExited(Client client, ClientReport seen) {
    Instant now = clock.instant();
    return seen.getAbandoned()
        && !clients.isExpected(client.id(), now)
        // The report may be older than a relayed attempt to attach again.
        && !clients.wasRelayedAfter(client.id(), now.minus(RECONNECT_LIMIT))
        && !lostItsRelay(client);
  }

  /** The last gateway's death, and not the program's, would have ended relayed connections. */
  private boolean lostItsRelay(Client client) {
    return isNew() && clients.wasRelayedBefore(client.id(), startedAt);
  }

  /** Whether clients that lost their connections to the last gateway may still come back. */
  private boolean isNew() {
    return clock.instant().isBefore(startedAt.plus(RESUME_LIMIT));
  }

  private void count(ClientReport report) {
    if (report.getCheckpoints() == 0 && report.getReplayDifferences() == 0) {
      return;
    }
    clients
        .find(report.getId())
        .ifPresent(
            client ->
                database.atomically(
                    () -> {
                      leases.lock(client.leaseId());
                      LeaseCounts more = clients.takeNewCounts(report);
                      if (more.checkpoints() + more.replayDifferences() > 0) {
                        tally.add(client.leaseId(), more);
                      }
                    }));
  }

  private void workerEnded(Client client, ClientReport last) {
    Ending ending = last.getEnding();
    if (!client.journaled() || ending == Ending.ENDING_GOODBYE || hasExited(client, last)) {
      end(client, "its clients have gone");
      return;
    }
    if (ending == Ending.ENDING_SUSPENDED) {
      database.atomically(() -> suspend(client));
      return;
    }
    boolean probablyExited =
        switch (ending) {
          case ENDING_DISCONNECTED -> !lostItsRelay(client);
          case ENDING_NEVER_ATTACHED -> client.epoch() == Client.FIRST_EPOCH;
          default -> false;
        };
    lose(client, probablyExited ? RECONNECT_LIMIT : RESUME_LIMIT, "its worker has gone");
  }

  /** The client has no worker. With a journal it has so long to recover; without, it ends. */
  private void lose(Client client, Duration limit, String reason) {
    if (!client.journaled()) {
      end(client, reason);
      return;
    }
    database.atomically(
        () -> {
          leases.lock(client.leaseId());
          // One that is detached already may have asked to recover, and must not have its time cut.
          Instant now = clock.instant();
          if (isStillPlaced(client) && clients.detach(client, now, now.plus(limit))) {
            log.info("client {} has {} s to recover: {}", client.id(), limit.toSeconds(), reason);
          }
        });
  }

  private void suspend(Client client) {
    Lease lease = leases.lock(client.leaseId()).orElseThrow();
    Instant now = clock.instant();
    // One that is detached already has made its next call.
    if (isStillPlaced(client) && clients.detach(client, now, now.plus(RESUME_LIMIT))) {
      clients.noteSuspended(client);
      suspendIfAllAre(lease, clients.liveOf(lease.id()));
    }
  }

  private void suspendIfAllAre(Lease lease, List<Client> live) {
    if (lease.state() == LeaseState.ACTIVE && live.stream().allMatch(Client::suspended)) {
      leases.suspend(lease, clock.instant());
      log.info("{} is suspended until its next call", lease.subject());
    }
  }

  private boolean isStillPlaced(Client client) {
    return clients.find(client.id()).filter(found -> found.state().isPlaced()).isPresent();
  }

  void end(Client client, String reason) {
    endIf(client, () -> true, reason);
  }

  /** Ends the client, and for the given reason its lease too if it was the last. */
  private void endIf(Client client, Supplier<Boolean> stillDue, String reason) {
    database
        .inTransaction(() -> endLocked(client, stillDue))
        .ifPresent(
            lease ->
                log.info(
                    "lease {} {} ended: {}", lease.id(), PeerText.quote(lease.name()), reason));
  }

  private static Map<ClientEpoch, ClientReport> byEpoch(List<ClientReport> reports) {
    Map<ClientEpoch, ClientReport> map = new LinkedHashMap<>();
    for (ClientReport report : reports) {
      map.put(
          ClientEpoch.newBuilder().setId(report.getId()).setEpoch(report.getEpoch()).build(),
          report);
    }
    return map;
  }

  private Optional<Lease> endLocked(Client client, Supplier<Boolean> stillDue) {
    Optional<Lease> lease = leases.lock(client.leaseId());
    if (lease.isEmpty() || !stillDue.get() || !clients.end(client)) {
      return Optional.empty();
    }
    List<Client> others = clients.liveOf(client.leaseId());
    if (!others.isEmpty()) {
      suspendIfAllAre(lease.get(), others);
      return Optional.empty();
    }
    leases.end(lease.get(), clock.instant());
    return lease;
  }
}
