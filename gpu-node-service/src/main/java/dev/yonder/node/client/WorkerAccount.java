package dev.yonder.node.client;

import dev.yonder.mps.pool.Timers;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one client's worker has said of itself, and the orders that await its answer. Thread-safe.
 */
final class WorkerAccount {
  private static final Logger log = LoggerFactory.getLogger(WorkerAccount.class);
  private static final int REASON_CHARACTERS = 255;

  /** How long a client that has closed its connections has to open new ones. */
  static final Duration RECONNECT_LIMIT = Duration.ofSeconds(3);

  /** An order. The answer is why it was not carried out, or "" once it has been. */
  record Request(long number, String type, CompletableFuture<String> answer) {
    boolean isCheckpoint() {
      return type.equals("checkpoint");
    }
  }

  private final ClientReport.Builder report;
  private final Timers timers;
  private final Runnable changed;
  private final List<Request> waiting = new ArrayList<>();
  private CompletableFuture<OptionalLong> measurement =
      CompletableFuture.completedFuture(OptionalLong.empty());
  private long requests;
  private boolean saidGoodbye;
  private boolean disconnected;

  /** Raised whenever the reconnect limit starts anew or stops, which voids the earlier timer. */
  private long countdown;

  private boolean gone;

  WorkerAccount(String client, long epoch, Timers timers, Runnable changed) {
    this.report = ClientReport.newBuilder().setId(client).setEpoch(epoch);
    this.timers = timers;
    this.changed = changed;
  }

  synchronized ClientReport report() {
    return report.build();
  }

  synchronized void began(long pid) {
    report.setWorkerPid(pid);
  }

  synchronized void hear(Message message) {
    switch (message.type()) {
      case "measured" -> {
        measurement.complete(
            message.find("bytes").isPresent()
                ? OptionalLong.of(message.number("bytes"))
                : OptionalLong.empty());
        // It is no part of the report.
        return;
      }
      case "goodbye" -> saidGoodbye = true;
      case "disconnected", "reconnected" -> {
        disconnected = message.type().equals("disconnected");
        log.info("client {} has {}", report.getId(), message.type());
        restartCountdown();
      }
      case "idle", "busy" -> report.setIdle(message.type().equals("idle"));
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
        settle(message, Request::isCheckpoint, "");
      }
      case "checkpoint-failed" -> {
        log.warn("client {}: a checkpoint failed: {}", report.getId(), text(message, "reason"));
        settle(message, Request::isCheckpoint, text(message, "reason"));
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
        settle(message, request -> !request.isCheckpoint(), text(message, "reason"));
      }
      default -> log.debug("ignoring a worker's {}", message);
    }
    changed.run();
  }

  /** The client has shown that it is there, so a disconnection counts from now. */
  synchronized void restartCountdown() {
    long current = ++countdown;
    report.setAbandoned(false);
    if (disconnected) {
      timers.after(RECONNECT_LIMIT, () -> abandonIfStill(current));
    }
  }

  /** Numbers an order that is about to be given. */
  synchronized Request expect(String type) {
    Request request = new Request(++requests, type, new CompletableFuture<>());
    waiting.add(request);
    if (gone) {
      settleAll();
    }
    return request;
  }

  /** False if one is awaited already. */
  synchronized boolean beginMeasurement() {
    boolean fresh = measurement.isDone();
    if (fresh) {
      measurement = new CompletableFuture<>();
    }
    return fresh;
  }

  synchronized CompletableFuture<OptionalLong> measurement() {
    return measurement.copy();
  }

  /** The last report. */
  synchronized ClientReport close(boolean hadBothLanes) {
    gone = true;
    report.setEnding(ending(hadBothLanes));
    settleAll();
    return report.build();
  }

  private Ending ending(boolean hadBothLanes) {
    if (saidGoodbye) {
      return Ending.ENDING_GOODBYE;
    }
    if (!report.getAbandoned()
        && waiting.stream().anyMatch(request -> request.type().equals("suspend"))) {
      return Ending.ENDING_SUSPENDED;
    }
    if (disconnected) {
      return Ending.ENDING_DISCONNECTED;
    }
    return hadBothLanes ? Ending.ENDING_UNEXPLAINED : Ending.ENDING_NEVER_ATTACHED;
  }

  private synchronized void abandonIfStill(long expected) {
    if (countdown == expected && !gone) {
      report.setAbandoned(true);
      changed.run();
    }
  }

  private void settleAll() {
    settle(Request::isCheckpoint, "its worker exited first");
    settle(_ -> true, "");
  }

  private void settle(Message answer, Predicate<Request> kind, String failure) {
    long highest = answer.find("request").isPresent() ? answer.number("request") : 0;
    settle(kind.and(request -> request.number() <= highest), failure);
  }

  private void settle(Predicate<Request> answered, String failure) {
    List<Request> settled = waiting.stream().filter(answered).toList();
    waiting.removeAll(settled);
    settled.forEach(request -> request.answer().complete(failure));
  }

  private static String text(Message message, String key) {
    return PeerText.oneLine(
        message.find(key).filter(text -> !text.isEmpty()).orElse("unknown"), REASON_CHARACTERS);
  }
}
