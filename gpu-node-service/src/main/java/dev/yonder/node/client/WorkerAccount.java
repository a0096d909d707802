package dev.yonder.node.client;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one client's worker has said of itself, and the orders that await its answer. Thread-safe.
 */
final class WorkerAccount {
  private static final Logger log = LoggerFactory.getLogger(WorkerAccount.class);
  private static final int REASON_CHARACTERS = 255;

  private final ClientReport.Builder report;
  private final List<CompletableFuture<String>> checkpoints = new ArrayList<>();
  private final List<CompletableFuture<String>> leaves = new ArrayList<>();
  private boolean gone;

  WorkerAccount(String client, long epoch) {
    report = ClientReport.newBuilder().setId(client).setEpoch(epoch);
  }

  synchronized ClientReport report() {
    return report.build();
  }

  synchronized void began(long pid) {
    report.setWorkerPid(pid);
  }

  synchronized void hear(Message message) {
    switch (message.type()) {
      case "goodbye" -> report.setEnding(Ending.ENDING_GOODBYE);
      case "disconnected" -> explain(Ending.ENDING_DISCONNECTED);
      case "protection" -> {
        boolean isProtected = message.find("protected").orElse("").equals("1");
        report.setUnprotectedReason(isProtected ? "" : text(message, "reason"));
        log.info(
            "client {} is {}",
            report.getId(),
            isProtected ? "protected" : "unprotected: " + text(message, "reason"));
      }
      case "checkpointed" -> {
        report.setCheckpoints(report.getCheckpoints() + 1);
        log.info(
            "client {} has a checkpoint: {} bytes, {} stored, stalled {} us, took {} ms",
            report.getId(),
            text(message, "bytes"),
            text(message, "stored-bytes"),
            text(message, "stall-us"),
            text(message, "duration-ms"));
        settle(checkpoints, "");
      }
      case "checkpoint-failed" -> {
        log.warn("client {}: a checkpoint failed: {}", report.getId(), text(message, "reason"));
        settle(checkpoints, text(message, "reason"));
      }
      case "restored" -> {
        report.setRestored(true);
        log.info(
            "client {} is restored: {} bytes in {} ms",
            report.getId(),
            text(message, "bytes"),
            text(message, "duration-ms"));
      }
      case "diverged" -> {
        report.setReplayDifferences(report.getReplayDifferences() + 1);
        log.warn("client {}: its replay differs: {}", report.getId(), text(message, "detail"));
      }
      case "leave-failed" -> {
        log.warn("client {} cannot leave: {}", report.getId(), text(message, "reason"));
        settle(leaves, text(message, "reason"));
      }
      default -> log.debug("ignoring a worker's {}", message);
    }
  }

  /** Completes with why there is no new checkpoint, or with "" once there is one. */
  synchronized CompletableFuture<String> nextCheckpoint() {
    return expect(checkpoints);
  }

  /** Completes with why the worker stays, or with "" once it has gone. */
  synchronized CompletableFuture<String> departure() {
    return expect(leaves);
  }

  /** The last report. */
  synchronized ClientReport close(boolean hadBothLanes) {
    gone = true;
    if (!hadBothLanes) {
      explain(Ending.ENDING_NEVER_ATTACHED);
    }
    settleAll();
    return report.build();
  }

  private CompletableFuture<String> expect(List<CompletableFuture<String>> waiting) {
    CompletableFuture<String> answer = new CompletableFuture<>();
    waiting.add(answer);
    if (gone) {
      settleAll();
    }
    return answer;
  }

  private void explain(Ending ending) {
    if (report.getEnding() == Ending.ENDING_UNEXPLAINED) {
      report.setEnding(ending);
    }
  }

  private void settleAll() {
    settle(checkpoints, "its worker exited first");
    settle(leaves, "");
  }

  private static void settle(List<CompletableFuture<String>> waiting, String failure) {
    List<CompletableFuture<String>> settled = List.copyOf(waiting);
    waiting.clear();
    settled.forEach(answer -> answer.complete(failure));
  }

  private static String text(Message message, String key) {
    return PeerText.oneLine(
        message.find(key).filter(text -> !text.isEmpty()).orElse("unknown"), REASON_CHARACTERS);
  }
}
