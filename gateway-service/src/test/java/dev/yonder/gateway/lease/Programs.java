package dev.yonder.gateway.lease;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.TenantInfo;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Plays the programs of several tenants, and the nodes that run their workers. */
final class Programs {
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final TestCluster cluster;
  private final Map<String, Hello> waiting = new LinkedHashMap<>();
  private final Map<String, Instant> began = new HashMap<>();
  private final Map<String, Grant> running = new LinkedHashMap<>();

  /** Each program, when it was first placed. */
  final List<String> started = new ArrayList<>();

  /** What each was last told while it had no GPU. */
  final Map<String, String> told = new HashMap<>();

  Programs(TestCluster cluster) {
    this.cluster = cluster;
  }

  static ClientOptions priority(int priority) {
    return TestCluster.JOURNALED.with(new Terms("", Labels.NONE, false, priority, Duration.ZERO));
  }

  void addTenant(String name, int quota) {
    cluster.tenants.save(
        TenantInfo.newBuilder().setName(name).setMaxGpus(quota).setMaxPriority(9).build());
  }

  /** Its name is its tenant's, a dash, and any text. */
  void submit(String name, ClientOptions options) throws Exception {
    cluster.sleep(Duration.ofMillis(1));
    waiting.put(name, TestCluster.hello(name.substring(0, name.indexOf('-')), name, options));
    began.put(name, cluster.clock.instant());
    ask(name);
  }

  /** Newest first, so that the order of asking cannot pass for the order of the queue. */
  void askAll() throws Exception {
    for (String name : List.copyOf(waiting.keySet()).reversed()) {
      ask(name);
    }
  }

  void ask(String name) throws Exception {
    Duration waited = Duration.between(began.get(name), cluster.clock.instant());
    switch (cluster.placement.placeInTurn(waiting.get(name), PATIENCE, waited)) {
      case Placement.Queued queued -> told.put(name, queued.reason());
      case Placement.Placed placed -> {
        waiting.remove(name);
        started.add(name);
        attach(name, placed.grant());
      }
    }
  }

  /** A suspended program makes a call. False if it must wait. */
  boolean resume(Grant lost) throws RefusedException {
    String name = lost.lease().name();
    running.remove(name);
    switch (cluster.recovery.recover(
        lost.lease().tenant(), lost.client().id(), lost.client().epoch())) {
      case Recovery.Waiting answer -> told.put(name, answer.reason());
      case Recovery.Placed placed -> attach(name, placed.grant());
    }
    return running.containsKey(name);
  }

  Grant workerEnds(String name, Ending ending) {
    Grant grant = running.remove(name);
    NodeIdentity node = grant.place().node().identity();
    cluster.workerEnds(node, grant, ending, on(node));
    return grant;
  }

  void exit(String name) {
    workerEnds(name, Ending.ENDING_GOODBYE);
  }

  Map<String, Grant> running() {
    return running;
  }

  int waiting() {
    return waiting.size();
  }

  private void attach(String name, Grant grant) {
    running.put(name, grant);
    NodeIdentity node = grant.place().node().identity();
    cluster.leases.reconcile(cluster.report(node, on(node)));
  }

  private Grant[] on(NodeIdentity node) {
    return running.values().stream()
        .filter(grant -> grant.client().nodeId().equals(node.getId()))
        .toArray(Grant[]::new);
  }
}
