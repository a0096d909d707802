package dev.yonder.node.client;

import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.NodeReport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * The standbys on this node, until they have gone or been promoted. Thread-safe; none is killed
 * under its lock.
 */
public final class StandbyTable {
  private final Map<String, WorkerPool> pools;
  private final Runnable changed;
  private final Map<String, Standby> byId = new LinkedHashMap<>();
  private long admissions;
  private boolean retiring;

  StandbyTable(Map<String, WorkerPool> pools, Runnable changed) {
    this.pools = pools;
    this.changed = changed;
  }

  /** Starts a standby, and returns its admission number. */
  public long follow(FollowRequest request, WorkerKeys keys) {
    AdmitRequest terms = request.getTerms();
    WorkerPool pool = pools.get(terms.getGpuUuid());
    if (pool == null) {
      throw new IllegalArgumentException(
          "this node has no GPU " + PeerText.quote(terms.getGpuUuid()));
    }
    Message follow = keys.follow(request);
    Standby standby = new Standby(request.getStandby(), terms, changed);
    long number = add(standby);
    var _ = standby.gone().thenRun(() -> remove(standby));
    Thread.ofPlatform().daemon().name("standby").start(() -> standby.start(pool, follow));
    return number;
  }

  /** Kills the standby, if it is one still. Completes when it has gone. */
  public CompletableFuture<Void> dismiss(String id) {
    return dismissAll(standby -> standby.id().equals(id));
  }

  /** Kills the standbys of the client's earlier epochs. Completes when they have gone. */
  CompletableFuture<Void> dismissBefore(AdmitRequest admission) {
    return dismissAll(standby -> precedes(standby, admission));
  }

  /** Takes out the standby that the admission names, which is now the caller's to kill. */
  synchronized Optional<Standby> release(AdmitRequest admission) {
    Standby standby = byId.get(admission.getStandby());
    if (standby == null
        || !precedes(standby, admission)
        || !standby.terms().getGpuUuid().equals(admission.getGpuUuid())) {
      return Optional.empty();
    }
    remove(standby);
    return Optional.of(standby);
  }

  synchronized void retire() {
    retiring = true;
  }

  void report(NodeReport.Builder report) {
    List<Standby> all;
    synchronized (this) {
      report.setStandbyAdmissions(admissions);
      all = List.copyOf(byId.values());
    }
    all.forEach(standby -> report.addStandbys(standby.report()));
  }

  synchronized boolean isOn(String gpuUuid) {
    return byId.values().stream().anyMatch(standby -> standby.terms().getGpuUuid().equals(gpuUuid));
  }

  synchronized int size() {
    return byId.size();
  }

  private synchronized long add(Standby standby) {
    if (retiring) {
      throw new IllegalArgumentException("the node is stopping");
    }
    if (byId.putIfAbsent(standby.id(), standby) != null) {
      throw new IllegalArgumentException("that standby has been started already");
    }
    return ++admissions;
  }

  private synchronized void remove(Standby standby) {
    if (byId.remove(standby.id(), standby)) {
      changed.run();
    }
  }

  private CompletableFuture<Void> dismissAll(Predicate<Standby> unwanted) {
    List<Standby> dismissed;
    synchronized (this) {
      dismissed = byId.values().stream().filter(unwanted).toList();
    }
    dismissed.forEach(Standby::kill);
    return CompletableFuture.allOf(
        dismissed.stream().map(Standby::gone).toArray(CompletableFuture<?>[]::new));
  }

  private static boolean precedes(Standby standby, AdmitRequest admission) {
    return standby.terms().getClient().equals(admission.getClient())
        && standby.terms().getEpoch() < admission.getEpoch();
  }
}
