package dev.yonder.node.client;

import static dev.yonder.node.client.ClientStage.AWAITING_LANE_0;
import static dev.yonder.node.client.ClientStage.AWAITING_LANE_1;
import static dev.yonder.node.client.ClientStage.GONE;
import static dev.yonder.node.client.ClientStage.RUNNING;
import static dev.yonder.node.client.ClientStage.STOPPING;
import static dev.yonder.node.client.ClientStage.TAKING_WORKER;
import static java.util.Objects.requireNonNull;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.Worker;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.mps.pool.WorkerUnavailableException;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The clients of this node, from their admission until their workers have gone. Thread-safe; pools
 * and workers are called outside its lock.
 */
public final class ClientTable {
  private static final Logger log = LoggerFactory.getLogger(ClientTable.class);

  /** How long a new worker waits for its killed predecessor to give back its device memory. */
  private static final Duration PREDECESSOR_TIMEOUT = Duration.ofSeconds(10);

  private static final int HANDOVER_CONNECTIONS = 16;

  /** As long as the gateway gives a move. */
  private static final Duration HANDOVER_OFFER = Duration.ofMinutes(10);

  /** A connection's worker, and the terms on which the gateway admitted its client. */
  record Claim(Worker worker, AdmitRequest admission) {}

  private final Map<String, WorkerPool> pools;
  private final Timers timers;
  private final Duration attachTimeout;
  private final Semaphore changes = new Semaphore(0);
  private final Map<String, Client> byTicketHash = new LinkedHashMap<>();
  private final List<ClientReport> ended = new ArrayList<>();
  private final StandbyTable standbys;
  private long admissions;
  private boolean retiring;

  public ClientTable(
      Map<String, WorkerPool> pools, Timers timers, Duration attachTimeout, MeterRegistry meters) {
    this.pools = Map.copyOf(pools);
    this.timers = timers;
    this.attachTimeout = attachTimeout;
    this.standbys = new StandbyTable(this.pools, changes::release);
    Gauge.builder("yonder.node.clients", this, ClientTable::size)
        .description("Clients that are expected or being served")
        .register(meters);
    Gauge.builder("yonder.node.standbys", standbys, StandbyTable::size)
        .description("Standby workers")
        .register(meters);
  }

  public StandbyTable standbys() {
    return standbys;
  }

  /** Expects a client, in place of any earlier epoch of it, and returns its admission number. */
  public long admit(AdmitRequest admission) {
    long number = expect(admission);
    upTo(admission.getClient(), admission.getEpoch() - 1)
        .forEach(earlier -> end(earlier, null, "it has a newer epoch"));
    var _ = standbys.dismissBefore(admission);
    return number;
  }

  private synchronized long expect(AdmitRequest admission) {
    if (retiring) {
      throw new IllegalArgumentException("the node is stopping");
    }
    WorkerPool pool = pools.get(admission.getGpuUuid());
    if (pool == null) {
      throw new IllegalArgumentException(
          "this node has no GPU " + PeerText.quote(admission.getGpuUuid()));
    }
    Client client =
        new Client(
            admission,
            pool,
            new WorkerAccount(
                admission.getClient(), admission.getEpoch(), timers, changes::release));
    if (byTicketHash.putIfAbsent(admission.getTicketHash(), client) != null) {
      throw new IllegalArgumentException("that ticket has been admitted already");
    }
    client.standby = standbys.release(admission).orElse(null);
    expireIfStill(client, AWAITING_LANE_0);
    return ++admissions;
  }

  /** The worker that is to be handed this lane. A ticket opens each lane once, lane 0 first. */
  Claim claim(String ticket, String secret, long lane, long epoch)
      throws RefusedException, InterruptedException {
    Client client;
    synchronized (this) {
      client = find(ticket, secret, epoch);
      if (lane == 1 && client.stage == AWAITING_LANE_1) {
        client.become(RUNNING);
        return new Claim(requireNonNull(client.worker), client.admission);
      }
      if (lane != 0 || client.stage != AWAITING_LANE_0) {
        throw new RefusedException(
            RefusalCode.BAD_REQUEST,
            "lane " + lane + " is not expected: a ticket attaches lane 0 and then lane 1, once");
      }
      client.secretHash = Secrets.hash(secret);
      client.become(TAKING_WORKER);
    }
    return new Claim(takeWorker(client), client.admission);
  }

  /** The worker of a running client that has lost its connections, however often that happens. */
  synchronized Claim reclaim(String ticket, String secret, long lane, long epoch)
      throws RefusedException {
    Client client = find(ticket, secret, epoch);
    if (lane != 0 && lane != 1) {
      throw new RefusedException(RefusalCode.BAD_REQUEST, "there is no lane " + lane);
    }
    if (client.stage != RUNNING) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST, "the client cannot attach again: it never had both lanes");
    }
    client.account.restartCountdown();
    return new Claim(requireNonNull(client.worker), client.admission);
  }

  /** Lets the holder of the ticket fetch the client's state. Returns why not, or "". */
  public synchronized String offerHandover(ClientEpoch wanted, String ticketHash) {
    Client client = exactly(wanted).filter(this::isRunning).orElse(null);
    if (client == null) {
      return "it has no running worker";
    }
    client.handoverTicketHash = ticketHash;
    client.handoverConnections = HANDOVER_CONNECTIONS;
    timers.after(HANDOVER_OFFER, () -> withdrawHandover(client, ticketHash));
    return "";
  }

  private synchronized void withdrawHandover(Client client, String ticketHash) {
    if (client.handoverTicketHash.equals(ticketHash)) {
      client.handoverTicketHash = "";
    }
  }

  /** The worker whose state a standby has come to fetch. */
  synchronized Claim claimHandover(String ticket, ClientEpoch wanted) throws RefusedException {
    Client client =
        exactly(wanted)
            .filter(found -> isRunning(found) && Secrets.matches(ticket, found.handoverTicketHash))
            .orElseThrow(
                () ->
                    new RefusedException(
                        RefusalCode.UNAUTHENTICATED,
                        "the node offers no hand-over of that client and epoch for that ticket"));
    if (client.handoverConnections == 0) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST,
          "a hand-over has at most " + HANDOVER_CONNECTIONS + " connections");
    }
    client.handoverConnections--;
    return new Claim(requireNonNull(client.worker), client.admission);
  }

  public synchronized NodeReport report(NodeIdentity node) {
    NodeReport.Builder report = NodeReport.newBuilder().setNode(node).setAdmissions(admissions);
    for (Client client : byTicketHash.values()) {
      report.addClients(client.account.report());
    }
    standbys.report(report);
    return report.addAllEnded(ended).build();
  }

  /** Forgets the endings in a report that the gateway has answered. */
  public synchronized void delivered(NodeReport report) {
    ended.removeAll(report.getEndedList());
  }

  /** Waits until the report has changed since the last call, or the time is up. */
  public void awaitChange(Duration timeout) throws InterruptedException {
    if (changes.tryAcquire(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
      changes.drainPermits();
    }
  }

  /** Ends the client's workers of this epoch and earlier ones. Completes when they have gone. */
  public CompletableFuture<Void> drop(ClientEpoch client) {
    List<Client> dropped = upTo(client.getId(), client.getEpoch());
    dropped.forEach(each -> end(each, null, "the gateway has ended or replaced it"));
    return allGone(dropped);
  }

  /** Whether a client or a standby may have memory on the GPU. */
  public synchronized boolean isInUse(String gpuUuid) {
    return standbys.isOn(gpuUuid)
        || byTicketHash.values().stream()
            .anyMatch(client -> client.admission.getGpuUuid().equals(gpuUuid));
  }

  public synchronized boolean hasJournaledClients() {
    return byTicketHash.values().stream().anyMatch(Client::isJournaled);
  }

  /** Admits no more clients or standbys, and returns the clients that are journaled. */
  synchronized List<Client> retire() {
    retiring = true;
    standbys.retire();
    return byTicketHash.values().stream().filter(Client::isJournaled).toList();
  }

  /** Ends a client that does not have both lanes yet. False if it is past that. */
  boolean endIfAttaching(Client client, String reason) {
    return Stream.of(AWAITING_LANE_0, TAKING_WORKER, AWAITING_LANE_1)
        .anyMatch(early -> end(client, early, reason));
  }

  synchronized boolean isRunning(Client client) {
    return client.stage == RUNNING;
  }

  synchronized boolean hadBothLanes(Client client) {
    return client.hadBothLanes;
  }

  Optional<Client> exactly(ClientEpoch client) {
    return upTo(client.getId(), client.getEpoch()).stream()
        .filter(each -> each.epoch() == client.getEpoch())
        .findFirst();
  }

  private synchronized List<Client> upTo(String id, long epoch) {
    return byTicketHash.values().stream()
        .filter(each -> each.id().equals(id) && each.epoch() <= epoch)
        .toList();
  }

  private static CompletableFuture<Void> allGone(List<Client> clients) {
    return CompletableFuture.allOf(
        clients.stream().map(each -> each.gone).toArray(CompletableFuture<?>[]::new));
  }

  private void awaitPredecessors(Client client) throws InterruptedException {
    try {
      CompletableFuture.allOf(
              allGone(upTo(client.id(), client.epoch() - 1)),
              standbys.dismissBefore(client.admission))
          .get(PREDECESSOR_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      log.warn("client {}: its last worker has outlived being killed", client.id());
    }
  }

  private Client find(String ticket, String secret, long epoch) throws RefusedException {
    // The look-up's timing can reveal only something of a hash, which does not lead to a ticket.
    Client client = byTicketHash.get(Secrets.hash(ticket));
    if (client == null || client.stage == STOPPING) {
      throw new RefusedException(
          RefusalCode.UNAUTHENTICATED, "the node does not know that ticket, or it has expired");
    }
    if (client.stage != AWAITING_LANE_0 && !Secrets.matches(secret, client.secretHash)) {
      throw new RefusedException(
          RefusalCode.UNAUTHENTICATED,
          "that ticket is spent: only the client that used it can attach again");
    }
    if (epoch != client.admission.getEpoch()) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST,
          "the ticket is for epoch " + client.admission.getEpoch() + ", not " + epoch);
    }
    return client;
  }

  private Worker takeWorker(Client client) throws RefusedException, InterruptedException {
    Worker worker = promote(client).orElse(null);
    if (worker == null) {
      worker = takeWarmWorker(client);
    }
    if (!assign(client, worker)) {
      worker.stop();
      throw new RefusedException(
          RefusalCode.UNAVAILABLE, "the lease ended while its worker was starting");
    }
    log.info("client {} has worker {}", client.id(), worker.pid());
    worker.onExit(() -> remove(client));
    return worker;
  }

  private Optional<Worker> promote(Client client) {
    Standby standby;
    synchronized (this) {
      standby = client.standby;
      client.standby = null;
    }
    if (standby == null) {
      return Optional.empty();
    }
    Optional<Worker> worker = standby.promote(client.account::hear);
    if (worker.isEmpty()) {
      standby.kill();
    }
    return worker;
  }

  private Worker takeWarmWorker(Client client) throws RefusedException, InterruptedException {
    try {
      awaitPredecessors(client);
      Worker worker = client.pool.take();
      worker.onMessage(client.account::hear);
      return worker;
    } catch (WorkerUnavailableException e) {
      remove(client);
      throw new RefusedException(RefusalCode.UNAVAILABLE, String.valueOf(e.getMessage()));
    } catch (InterruptedException e) {
      remove(client);
      throw e;
    }
  }

  private synchronized boolean assign(Client client, Worker worker) {
    if (client.stage != TAKING_WORKER) {
      return false;
    }
    client.worker = worker;
    client.account.began(worker.pid());
    client.become(AWAITING_LANE_1);
    expireIfStill(client, AWAITING_LANE_1);
    changes.release();
    return true;
  }

  private void expireIfStill(Client client, ClientStage stage) {
    timers.after(attachTimeout, () -> end(client, stage, "it did not attach in time"));
  }

  /** Ends a client, but only in the given stage if there is one. False if it did not. */
  private boolean end(Client client, @Nullable ClientStage onlyIn, String reason) {
    Worker worker;
    Standby standby;
    synchronized (this) {
      ClientStage stage = client.stage;
      if (stage == STOPPING || stage == GONE || (onlyIn != null && stage != onlyIn)) {
        return false;
      }
      log.info("dropping client {}: {}", client.id(), reason);
      worker = client.worker;
      standby = client.standby;
      if (worker == null) {
        remove(client);
      } else {
        client.become(STOPPING);
      }
    }
    if (worker == null) {
      if (standby != null) {
        standby.kill();
      }
    } else if (client.isJournaled()) {
      // It may be paused, and its successor needs its device memory.
      worker.kill();
    } else {
      worker.stop();
    }
    return true;
  }

  private synchronized void remove(Client client) {
    if (client.stage != GONE) {
      client.become(GONE);
      byTicketHash.remove(client.admission.getTicketHash());
      ClientReport last = client.account.close(client.hadBothLanes);
      if (client.isJournaled()) {
        ended.add(last);
      }
      client.gone.complete(null);
      changes.release();
    }
  }

  private synchronized int size() {
    return byTicketHash.size();
  }
}
