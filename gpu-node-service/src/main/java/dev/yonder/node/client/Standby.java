package dev.yonder.node.client;

import dev.yonder.mps.pool.Worker;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.mps.pool.WorkerUnavailableException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.StandbyReport;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A second worker of a client, which has its state and reads along in its journal. Thread-safe. */
final class Standby {
  private static final Logger log = LoggerFactory.getLogger(Standby.class);

  private final String id;
  private final AdmitRequest terms;
  private final Runnable changed;
  private final CompletableFuture<Void> gone = new CompletableFuture<>();
  private @Nullable Worker worker;
  private @Nullable Consumer<Message> heir;
  private @Nullable Message divergence;
  private boolean following;
  private boolean killed;

  Standby(String id, AdmitRequest terms, Runnable changed) {
    this.id = id;
    this.terms = terms;
    this.changed = changed;
  }

  String id() {
    return id;
  }

  AdmitRequest terms() {
    return terms;
  }

  /** Completes once it holds nothing on the GPU. */
  CompletableFuture<Void> gone() {
    return gone;
  }

  synchronized StandbyReport report() {
    return StandbyReport.newBuilder()
        .setId(id)
        .setWorkerPid(worker == null ? 0 : worker.pid())
        .setFollowing(following)
        .build();
  }

  /** Takes a worker, which may mean waiting for it to start, and gives it the order to follow. */
  void start(WorkerPool pool, Message follow) {
    Worker taken;
    try {
      taken = pool.take();
    } catch (WorkerUnavailableException | InterruptedException e) {
      log.warn("client {} gets no standby: {}", terms.getClient(), e.getMessage());
      gone.complete(null);
      return;
    }
    taken.onMessage(this::hear);
    taken.onExit(() -> gone.complete(null));
    if (order(taken, follow)) {
      log.info("client {} has standby worker {}", terms.getClient(), taken.pid());
      changed.run();
    } else {
      taken.kill();
    }
  }

  /** Its worker, whose messages now go to the listener. Empty if it has none that is alive. */
  synchronized Optional<Worker> promote(Consumer<Message> listener) {
    if (worker == null || killed || gone.isDone()) {
      return Optional.empty();
    }
    heir = listener;
    if (divergence != null) {
      listener.accept(divergence);
    }
    return Optional.of(worker);
  }

  void kill() {
    Worker running;
    synchronized (this) {
      killed = true;
      running = worker;
    }
    if (running == null) {
      gone.complete(null);
    } else {
      running.kill();
    }
  }

  /** Under the lock, so that no attach can reach the worker before the order does. */
  private synchronized boolean order(Worker taken, Message follow) {
    if (killed) {
      return false;
    }
    try {
      taken.tell(follow);
    } catch (IOException e) {
      log.warn("worker {} cannot be told to follow: {}", taken.pid(), e.getMessage());
      return false;
    }
    worker = taken;
    return true;
  }

  private synchronized void hear(Message message) {
    if (message.type().equals("following")) {
      following = true;
      log.info(
          "client {} is followed: {} bytes in {} ms",
          terms.getClient(),
          PeerText.oneLine(message.find("bytes").orElse("unknown"), 20),
          PeerText.oneLine(message.find("duration-ms").orElse("unknown"), 20));
      changed.run();
    } else if (heir != null) {
      heir.accept(message);
    } else if (message.type().equals("diverged") && divergence == null) {
      // It matters to the program only if this worker takes over.
      divergence = message;
    }
  }
}
