package dev.yonder.node.client;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.yonder.mps.pool.Worker;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.v1.ClientEpoch;
import java.io.IOException;
import java.util.Collection;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the gateway asks of clients' workers. Each answer completes with why it was not done, or
 * with "" once it has been. Thread-safe.
 */
public final class WorkerOrders {
  private static final Logger log = LoggerFactory.getLogger(WorkerOrders.class);
  private static final String GONE = "its worker has gone";

  private static final long MEASURE_TIMEOUT_MS = 500;

  /** A client's worker. Only one that simulates can measure its memory, and it may not answer. */
  public record Running(
      String client, long pid, Supplier<CompletableFuture<OptionalLong>> measure) {}

  private final ClientTable table;

  public WorkerOrders(ClientTable table) {
    this.table = table;
  }

  public CompletableFuture<String> checkpoint(ClientEpoch client) {
    return table
        .exactly(client)
        .map(found -> order(found, Message.of("checkpoint")))
        .orElseGet(() -> completedFuture(GONE));
  }

  public CompletableFuture<String> leave(ClientEpoch client, boolean skipCheckpoint) {
    return table
        .exactly(client)
        .map(found -> leave(found, skipCheckpoint))
        .orElseGet(() -> completedFuture(""));
  }

  public CompletableFuture<String> suspend(ClientEpoch client, boolean onlyIfIdle) {
    return table
        .exactly(client)
        .map(
            found ->
                onlyIfIdle && !found.account.report().getIdle()
                    ? completedFuture("it is no longer idle")
                    : order(found, Message.of("suspend")))
        .orElseGet(() -> completedFuture(GONE));
  }

  public Optional<Running> running(ClientEpoch client) {
    return table
        .exactly(client)
        .filter(table::isRunning)
        .map(
            found ->
                new Running(found.id(), requireNonNull(found.worker).pid(), () -> measure(found)));
  }

  /** Ends the client's workers of this epoch and earlier ones. */
  public CompletableFuture<String> evict(ClientEpoch client, boolean spareUnprotected) {
    String unprotected =
        table
            .exactly(client)
            .filter(found -> spareUnprotected && table.isRunning(found))
            .map(found -> found.account.report().getUnprotectedReason())
            .orElse("");
    return unprotected.isEmpty()
        ? table.drop(client).thenApply(_ -> "")
        : completedFuture(unprotected);
  }

  /**
   * Has the node admit no more, and tells its journaled clients to leave, but for those that the
   * gateway is moving. Completes when those have gone and the others have tried.
   */
  public CompletableFuture<Void> retire(Collection<ClientEpoch> moving) {
    return CompletableFuture.allOf(
        table.retire().stream()
            .map(each -> moving.contains(each.atEpoch()) ? each.gone : leave(each, false))
            .toArray(CompletableFuture<?>[]::new));
  }

  private CompletableFuture<String> leave(Client client, boolean skipCheckpoint) {
    // Until it has both lanes it has made no call, so its worker holds nothing worth keeping.
    if (table.endIfAttaching(client, "it is to run elsewhere")) {
      return client.gone.thenApply(_ -> "");
    }
    Message leave = Message.of("leave");
    return order(client, skipCheckpoint ? leave.with("checkpoint", 0) : leave);
  }

  /** A worker that has yet to answer is not asked again, or one that is paused would block us. */
  private static CompletableFuture<OptionalLong> measure(Client client) {
    if (client.account.beginMeasurement()) {
      try {
        requireNonNull(client.worker).tell(Message.of("measure"));
      } catch (IOException e) {
        log.debug("the worker of client {} cannot be told to measure", client.id(), e);
      }
    }
    return client
        .account
        .measurement()
        .completeOnTimeout(OptionalLong.empty(), MEASURE_TIMEOUT_MS, TimeUnit.MILLISECONDS);
  }

  /** A worker that cannot be told is on its way out, and its exit settles the answer. */
  private CompletableFuture<String> order(Client client, Message order) {
    if (!table.hadBothLanes(client)) {
      return completedFuture("it has not finished attaching");
    }
    Worker worker = requireNonNull(client.worker);
    // An answer settles every lower number, so the worker must hear the numbers in order.
    synchronized (client) {
      WorkerAccount.Request request = client.account.expect(order.type());
      try {
        worker.tell(order.with("request", request.number()));
      } catch (IOException e) {
        log.debug("worker {} cannot be told to {}", worker.pid(), order.type(), e);
      }
      return request.answer();
    }
  }
}
