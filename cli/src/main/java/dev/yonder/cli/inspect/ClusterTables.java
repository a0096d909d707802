package dev.yonder.cli.inspect;

import static java.util.stream.Collectors.joining;

import dev.yonder.cli.common.Tables;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.Node;
import dev.yonder.protocol.v1.NodeGpu;
import dev.yonder.protocol.v1.Standby;
import dev.yonder.protocol.v1.WaitingLease;
import dev.yonder.protocol.v1.Worker;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;

/** A cluster's nodes and leases, as text for a terminal. */
public final class ClusterTables {
  private static final int CELL_CHARACTERS = 120;

  private ClusterTables() {}

  /** One row for each GPU. */
  public static String nodes(List<Node> nodes) {
    if (nodes.isEmpty()) {
      return "No node has registered.\n";
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("NODE", "STATE", "HOST", "GPU", "MEMORY", "USE", "LABELS"));
    for (Node node : nodes) {
      if (node.getGpusList().isEmpty()) {
        rows.add(List.of(node.getId(), node.getState(), node.getHost(), "-", "-", "-", ""));
      }
      for (NodeGpu offer : node.getGpusList()) {
        Gpu gpu = offer.getGpu();
        rows.add(
            List.of(
                node.getId(),
                node.getState(),
                node.getHost(),
                gpu.getName(),
                (gpu.getMemoryBytes() >> 20) + " MiB",
                use(offer),
                new Labels(node.getLabelsMap()).toString()));
      }
    }
    return Tables.align(rows);
  }

  static String leases(List<Lease> leases, boolean withTenants, Instant now) {
    if (leases.isEmpty()) {
      return "No lease is live.\n";
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of(
            "LEASE",
            "NAME",
            "STATE",
            "NODE",
            "AGE",
            "PROTECTED",
            "CHECKPOINTS",
            "FAILOVERS",
            "PROGRAMS"));
    for (Lease lease : leases) {
      rows.add(
          List.of(
              lease.getId(),
              lease.getName(),
              lease.getState(),
              lease.getNode().isEmpty() ? "-" : lease.getNode(),
              age(Duration.between(Instant.ofEpochMilli(lease.getCreatedUnixMs()), now)),
              lease.getProtected() ? "yes" : "no",
              Long.toString(lease.getCheckpoints()),
              Long.toString(lease.getFailovers()),
              lease.getWorkersList().stream().map(ClusterTables::program).collect(joining(", "))));
    }
    if (withTenants) {
      for (int index = 0; index < rows.size(); index++) {
        List<String> row = new ArrayList<>(rows.get(index));
        row.addFirst(index == 0 ? "TENANT" : leases.get(index - 1).getTenant());
        rows.set(index, row);
      }
    }
    return Tables.align(rows) + leases.stream().map(ClusterTables::notes).collect(joining());
  }

  /** Nothing if nobody waits. */
  static String queue(List<WaitingLease> queue, Instant now) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("IN LINE", "WAITING", "TENANT", "USER", "NAME", "PRIORITY", "AGE", "NEEDS"));
    for (WaitingLease waiting : queue) {
      rows.add(
          List.of(
              waiting.getPosition() == 0 ? "next" : Integer.toString(waiting.getPosition()),
              waiting.getId(),
              waiting.getTenant(),
              waiting.getUser(),
              waiting.getName(),
              Integer.toString(waiting.getPriority()),
              age(Duration.between(Instant.ofEpochMilli(waiting.getSinceUnixMs()), now)),
              waiting.getNeeds()));
    }
    return queue.isEmpty() ? "" : "\n" + Tables.align(rows);
  }

  private static String use(NodeGpu offer) {
    if (offer.getProblem().isEmpty()) {
      return offer.getLeased() ? "leased" : "free";
    }
    return (offer.getLeased() ? "leased, " : "") + "unhealthy: " + offer.getProblem();
  }

  private static String notes(Lease lease) {
    String notes = lease.hasStandby() ? lease.getId() + standby(lease.getStandby()) + "\n" : "";
    if (lease.getPreempted()) {
      notes +=
          "%s, of priority %d, gives way to a higher one\n"
              .formatted(lease.getId(), lease.getPriority());
    }
    if (lease.getEndsUnixMs() != 0) {
      notes +=
          "%s ends at %s\n"
              .formatted(
                  lease.getId(),
                  Instant.ofEpochMilli(lease.getEndsUnixMs()).truncatedTo(ChronoUnit.SECONDS));
    }
    if (!lease.getProtected()) {
      notes +=
          "%s is unprotected: %s\n"
              .formatted(
                  lease.getId(), PeerText.oneLine(lease.getUnprotectedReason(), CELL_CHARACTERS));
    }
    if (lease.getReplayDifferences() > 0) {
      notes +=
          "%s gave other results when it was replayed; differences: %d\n"
              .formatted(lease.getId(), lease.getReplayDifferences());
    }
    return notes;
  }

  private static String standby(Standby standby) {
    if (standby.getNode().isEmpty()) {
      return " has no standby: it gets one when a second GPU is free";
    }
    return " has a standby on node %s: %s%s"
        .formatted(
            standby.getNode(),
            standby.getState(),
            standby.getWorkersList().stream()
                .filter(worker -> worker.getPid() != 0)
                .map(worker -> ", pid " + worker.getPid())
                .collect(joining()));
  }

  private static String program(Worker worker) {
    return "%s (pid %d on %s)"
        .formatted(worker.getClientProgram(), worker.getClientPid(), worker.getClientHost());
  }

  /** The gateway's clock may be ahead of this one. */
  private static String age(Duration age) {
    long seconds = Math.max(0, age.toSeconds());
    return "%d:%02d:%02d".formatted(seconds / 3600, seconds / 60 % 60, seconds % 60);
  }
}
