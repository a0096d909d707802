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
import dev.yonder.protocol.handshake.Message;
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
import java.io.IOException;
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

  /** A lane's worker, and the terms on which the gateway admitted its client. */
  record Claim(Worker worker, AdmitRequest admission) {}

  /** Guarded by the table's lock. */
  private static final class Client {
    final AdmitRequest admission;
    final WorkerPool pool;
    final WorkerAccount account;
    final CompletableFuture<Void> gone = new CompletableFuture<>();
    ClientStage stage = AWAITING_LANE_0;
    boolean hadBothLanes;
    @Nullable Worker worker;

    Client(AdmitRequest admission, WorkerPool pool) {
      this.admission = admission;
      this.pool = pool;
      this.account = new WorkerAccount(admission.getClient(), admission.getEpoch());
    }

    String id() {
      return admission.getClient();
    }

    long epoch() {
      return admission.getEpoch();
    }

    boolean isJournaled() {
      return !admission.getJournalTarget().isEmpty();
    }

    void become(ClientStage next) {
      if (!stage.canBecome(next)) {
        throw new IllegalStateException("client " + id() + ": " + stage + " cannot become " + next);
      }
      stage = next;
      hadBothLanes |= next == RUNNING;
    }
  }

  private final Map<String, WorkerPool> pools;
  private final Timers timers;
  private final Duration attachTimeout;
  private final Semaphore changes = new Semaphore(0);
  private final Map<String, Client> byTicketHash = new LinkedHashMap<>();
  private final List<ClientReport> ended = new ArrayList<>();
  private long admissions;
  private boolean retiring;

  public ClientTable(
      Map<String, WorkerPool> pools, Timers timers, Duration attachTimeout, MeterRegistry meters) {
    this.pools = Map.copyOf(pools);
    this.timers = timers;
    this.attachTimeout = attachTimeout;
    Gauge.builder("yonder.node.clients", this, ClientTable::size)
        .description("Clients that are expected or being served")
        .register(meters);
  }

  /** Expects a client, in place of any earlier epoch of it, and returns its admission number. */
  public long admit(AdmitRequest admission) {
    long number = expect(admission);
    upTo(admission.getClient(), admission.getEpoch() - 1)
        .forEach(earlier -> end(earlier, null, "it has a newer epoch"));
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
    Client client = new Client(admission, pool);
    if (byTicketHash.putIfAbsent(admission.getTicketHash(), client) != null) {
      throw new IllegalArgumentException("that ticket has been admitted already");
    }
    expireIfStill(client, AWAITING_LANE_0);
    return ++admissions;
  }

  /** The worker that is to be handed this lane. A ticket opens each lane once, lane 0 first. */
  Claim claim(String ticket, long lane, long epoch) throws RefusedException, InterruptedException {
    Client client;
    synchronized (this) {
      client = find(ticket, epoch);
      if (lane == 1 && client.stage == AWAITING_LANE_1) {
        client.become(RUNNING);
        return new Claim(requireNonNull(client.worker), client.admission);
      }
      if (lane != 0 || client.stage != AWAITING_LANE_0) {
        throw new RefusedException(
            RefusalCode.BAD_REQUEST,
            "lane " + lane + " is not expected: a ticket attaches lane 0 and then lane 1, once");
      }
      client.become(TAKING_WORKER);
    }
    return new Claim(takeWorker(client), client.admission);
  }

  public synchronized NodeReport report(NodeIdentity node) {
    NodeReport.Builder report = NodeReport.newBuilder().setNode(node).setAdmissions(admissions);
    for (Client client : byTicketHash.values()) {
      report.addClients(client.account.report());
    }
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

  /** Completes with why no checkpoint was taken, or with "" once one has been. */
  public CompletableFuture<String> checkpoint(ClientEpoch client) {
    return exactly(client)
        .map(found -> order(found, "checkpoint", found.account.nextCheckpoint()))
        .orElseGet(() -> CompletableFuture.completedFuture("its worker has gone"));
  }

  /** Completes with why the client's worker stays, or with "" once it has gone. */
  public CompletableFuture<String> leave(ClientEpoch client) {
    return exactly(client).map(this::leave).orElseGet(() -> CompletableFuture.completedFuture(""));
  }

  public synchronized boolean hasJournaledClients() {
    return byTicketHash.values().stream().anyMatch(Client::isJournaled);
  }

  /**
   * Admits no more clients, and tells the journaled ones to leave. Completes when all have tried.
   */
  public CompletableFuture<Void> retire() {
    List<Client> journaled;
    synchronized (this) {
      retiring = true;
      journaled = byTicketHash.values().stream().filter(Client::isJournaled).toList();
    }
    return CompletableFuture.allOf(
        journaled.stream().map(this::leave).toArray(CompletableFuture<?>[]::new));
  }

  private CompletableFuture<String> leave(Client client) {
    CompletableFuture<String> departure = client.account.departure();
    // Until it has both lanes it has made no call, so its worker holds nothing worth keeping.
    for (ClientStage early : List.of(AWAITING_LANE_0, TAKING_WORKER, AWAITING_LANE_1)) {
      if (end(client, early, "it is to run elsewhere")) {
        return departure;
      }
    }
    return order(client, "leave", departure);
  }

  /** A worker that cannot be told is on its way out, and its exit settles the answer. */
  private CompletableFuture<String> order(
      Client client, String type, CompletableFuture<String> answer) {
    Worker worker;
    synchronized (this) {
      if (!client.hadBothLanes) {
        return CompletableFuture.completedFuture("it has not finished attaching");
      }
      worker = requireNonNull(client.worker);
    }
    try {
      worker.tell(Message.of(type));
    } catch (IOException e) {
      log.debug("worker {} cannot be told to {}", worker.pid(), type, e);
    }
    return answer;
  }

  private Optional<Client> exactly(ClientEpoch client) {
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
      allGone(upTo(client.id(), client.epoch() - 1))
          .get(PREDECESSOR_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      log.warn("client {}: its last worker has outlived being killed", client.id());
    }
  }

  private Client find(String ticket, long epoch) throws RefusedException {
    // The look-up's timing can reveal only something of a hash, which does not lead to a ticket.
    Client client = byTicketHash.get(Secrets.hash(ticket));
    if (client == null || client.stage == STOPPING) {
      throw new RefusedException(
          RefusalCode.UNAUTHENTICATED, "the node does not know that ticket, or it has expired");
    }
    if (epoch != client.admission.getEpoch()) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST,
          "the ticket is for epoch " + client.admission.getEpoch() + ", not " + epoch);
    }
    return client;
  }

  private Worker takeWorker(Client client) throws RefusedException, InterruptedException {
    Worker worker;
    try {
      awaitPredecessors(client);
      worker = client.pool.take();
    } catch (WorkerUnavailableException e) {
      remove(client);
      throw new RefusedException(RefusalCode.UNAVAILABLE, String.valueOf(e.getMessage()));
    } catch (InterruptedException e) {
      remove(client);
      throw e;
    }
    if (!assign(client, worker)) {
      worker.stop();
      throw new RefusedException(
          RefusalCode.UNAVAILABLE, "the lease ended while its worker was starting");
    }
    log.info("client {} has worker {}", client.id(), worker.pid());
    worker.onMessage(
        message -> {
          client.account.hear(message);
          changes.release();
        });
    worker.onExit(() -> remove(client));
    return worker;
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
    synchronized (this) {
      ClientStage stage = client.stage;
      if (stage == STOPPING || stage == GONE || (onlyIn != null && stage != onlyIn)) {
        return false;
      }
      log.info("dropping client {}: {}", client.id(), reason);
      worker = client.worker;
      if (worker == null) {
        remove(client);
        return true;
      }
      client.become(STOPPING);
    }
    if (client.isJournaled()) {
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
