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
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The clients of this node, from their admission until their workers have gone. Thread-safe; pools
 * and workers are called outside its lock.
 */
public final class ClientTable {
  private static final Logger log = LoggerFactory.getLogger(ClientTable.class);

  /** Guarded by the table's lock. */
  private static final class Client {
    final AdmitRequest admission;
    final WorkerPool pool;
    ClientStage stage = AWAITING_LANE_0;
    @Nullable Worker worker;

    Client(AdmitRequest admission, WorkerPool pool) {
      this.admission = admission;
      this.pool = pool;
    }

    String id() {
      return admission.getClient();
    }

    void become(ClientStage next) {
      if (!stage.canBecome(next)) {
        throw new IllegalStateException("client " + id() + ": " + stage + " cannot become " + next);
      }
      stage = next;
    }
  }

  private final Map<String, WorkerPool> pools;
  private final Timers timers;
  private final Duration attachTimeout;
  private final Semaphore changes = new Semaphore(0);
  private final Map<String, Client> byTicketHash = new LinkedHashMap<>();
  private long admissions;

  public ClientTable(
      Map<String, WorkerPool> pools, Timers timers, Duration attachTimeout, MeterRegistry meters) {
    this.pools = Map.copyOf(pools);
    this.timers = timers;
    this.attachTimeout = attachTimeout;
    Gauge.builder("yonder.node.clients", this, ClientTable::size)
        .description("Clients that are expected or being served")
        .register(meters);
  }

  /** Expects a client, and returns its admission number. */
  public synchronized long admit(AdmitRequest admission) {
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
  Worker claim(String ticket, long lane, long epoch) throws RefusedException, InterruptedException {
    Client client;
    synchronized (this) {
      client = find(ticket, epoch);
      if (lane == 1 && client.stage == AWAITING_LANE_1) {
        client.become(RUNNING);
        return requireNonNull(client.worker);
      }
      if (lane != 0 || client.stage != AWAITING_LANE_0) {
        throw new RefusedException(
            RefusalCode.BAD_REQUEST,
            "lane " + lane + " is not expected: a ticket attaches lane 0 and then lane 1, once");
      }
      client.become(TAKING_WORKER);
    }
    return takeWorker(client);
  }

  public synchronized NodeReport report(NodeIdentity node) {
    NodeReport.Builder report = NodeReport.newBuilder().setNode(node).setAdmissions(admissions);
    for (Client client : byTicketHash.values()) {
      report.addClients(
          ClientReport.newBuilder()
              .setId(client.id())
              .setWorkerPid(client.worker == null ? 0 : client.worker.pid()));
    }
    return report.build();
  }

  /** Waits until the report has changed since the last call, or the time is up. */
  public void awaitChange(Duration timeout) throws InterruptedException {
    if (changes.tryAcquire(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
      changes.drainPermits();
    }
  }

  /** Ends these clients, which the gateway no longer counts as live. */
  public void drop(List<String> ids) {
    List<Client> dropped;
    synchronized (this) {
      dropped = byTicketHash.values().stream().filter(each -> ids.contains(each.id())).toList();
    }
    dropped.forEach(client -> end(client, null, "the gateway has ended it"));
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
    worker.onExit(() -> remove(client));
    return worker;
  }

  private synchronized boolean assign(Client client, Worker worker) {
    if (client.stage != TAKING_WORKER) {
      return false;
    }
    client.worker = worker;
    client.become(AWAITING_LANE_1);
    expireIfStill(client, AWAITING_LANE_1);
    changes.release();
    return true;
  }

  private void expireIfStill(Client client, ClientStage stage) {
    timers.after(attachTimeout, () -> end(client, stage, "it did not attach in time"));
  }

  /** Ends a client, but only in the given stage if there is one. */
  private void end(Client client, @Nullable ClientStage onlyIn, String reason) {
    Worker worker;
    synchronized (this) {
      ClientStage stage = client.stage;
      if (stage == STOPPING || stage == GONE || (onlyIn != null && stage != onlyIn)) {
        return;
      }
      log.info("dropping client {}: {}", client.id(), reason);
      worker = client.worker;
      if (worker == null) {
        remove(client);
        return;
      }
      client.become(STOPPING);
    }
    worker.stop();
  }

  private synchronized void remove(Client client) {
    if (client.stage != GONE) {
      client.become(GONE);
      byTicketHash.remove(client.admission.getTicketHash());
      changes.release();
    }
  }

  private synchronized int size() {
    return byTicketHash.size();
  }
}
