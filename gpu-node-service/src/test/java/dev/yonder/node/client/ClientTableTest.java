package dev.yonder.node.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.Worker;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ClientTableTest {
  private final List<Runnable> timeouts = new ArrayList<>();
  private final Timers timers = (_, action) -> timeouts.add(action);
  private final BlockingQueue<FakeWorker> launched = new LinkedBlockingQueue<>();
  private final WorkerPool pool = new WorkerPool(this::launch, timers);
  private final ClientTable table =
      new ClientTable(
          Map.of("gpu", pool), timers, Duration.ofSeconds(1), new SimpleMeterRegistry());
  private FakeWorker worker;

  @BeforeEach
  void admitOne() throws InterruptedException {
    pool.fill();
    worker = launched.take();
    table.admit(admission("a", "gpu"));
  }

  @Test
  void bothLanesGoToOneWorkerWhoseExitEndsTheClient() throws Exception {
    worker.ready.complete(null);
    assertThat(table.claim("ticket-a", 0, 1).worker()).isSameAs(worker);
    assertThat(table.claim("ticket-a", 1, 1).worker()).isSameAs(worker);
    timeouts.forEach(Runnable::run);
    assertThat(worker.stopped).isFalse();
    assertThat(reported()).singleElement().returns(77L, ClientReport::getWorkerPid);

    worker.exit.complete(null);

    assertThat(reported()).isEmpty();
  }

  @Test
  void aTicketOpensEachLaneOnceInOrderAndInItsOwnEpoch() throws Exception {
    worker.ready.complete(null);
    assertThatThrownBy(() -> table.claim("other", 0, 1)).hasMessageContaining("ticket");
    assertThatThrownBy(() -> table.claim("ticket-a", 1, 1)).hasMessageContaining("lane 1");
    assertThatThrownBy(() -> table.claim("ticket-a", 0, 2)).hasMessageContaining("epoch 1, not 2");
    table.claim("ticket-a", 0, 1);
    assertThatThrownBy(() -> table.claim("ticket-a", 0, 1)).hasMessageContaining("lane 0");
    assertThatThrownBy(() -> table.claim("ticket-a", 2, 1)).hasMessageContaining("lane 2");
    table.claim("ticket-a", 1, 1);
    assertThatThrownBy(() -> table.claim("ticket-a", 1, 1)).hasMessageContaining("lane 1");
    assertThat(worker.stopped).isFalse();
  }

  @Test
  void aClientThatNeverAttachesIsDropped() {
    timeouts.forEach(Runnable::run);
    assertThat(reported()).isEmpty();
    assertThatThrownBy(() -> table.claim("ticket-a", 0, 1)).hasMessageContaining("expired");
  }

  @Test
  void aClientWithOnlyOneLaneIsReportedUntilItsWorkerHasGone() throws Exception {
    worker.ready.complete(null);
    table.claim("ticket-a", 0, 1);
    timeouts.forEach(Runnable::run);
    assertThat(worker.stopped).isTrue();
    assertThat(reported()).hasSize(1);
    worker.exit.complete(null);
    assertThat(reported()).isEmpty();
  }

  @Test
  void aWorkerThatFailsToStartEndsItsClient() {
    worker.ready.completeExceptionally(new IOException("no context"));
    assertThatThrownBy(() -> table.claim("ticket-a", 0, 1)).hasMessageContaining("no context");
    assertThat(reported()).isEmpty();
  }

  @Test
  void aClientDroppedWhileItsWorkerStartsLeavesNoWorker() throws Exception {
    var claim = new FutureTask<>(() -> table.claim("ticket-a", 0, 1));
    Thread.ofPlatform().start(claim);
    launched.take();
    table.drop(epoch(1));
    worker.ready.complete(null);

    assertThatThrownBy(claim::get).hasMessageContaining("the lease ended");
    assertThat(worker.stopped).isTrue();
  }

  @Test
  void admissionsAreNumberedAndNeedAKnownGpu() {
    assertThatThrownBy(() -> table.admit(admission("b", "other"))).hasMessageContaining("'other'");
    assertThat(table.admit(admission("b", "gpu"))).isEqualTo(2);
    assertThat(table.report(NodeIdentity.getDefaultInstance()).getAdmissions()).isEqualTo(2);
  }

  @Test
  void aJournaledClientsEndingAndCountsAreReportedUntilTheyAreHeard() throws Exception {
    runJournaled();
    worker.listener.accept(Message.of("protection").with("protected", 0).with("reason", "full"));
    worker.listener.accept(Message.of("diverged"));
    worker.listener.accept(Message.of("goodbye"));
    worker.listener.accept(Message.of("disconnected"));
    worker.exit.complete(null);

    NodeReport report = table.report(NodeIdentity.getDefaultInstance());
    assertThat(report.getEndedList())
        .singleElement()
        .returns(Ending.ENDING_GOODBYE, ClientReport::getEnding)
        .returns("full", ClientReport::getUnprotectedReason)
        .returns(1L, ClientReport::getReplayDifferences);
    table.delivered(report);
    assertThat(table.report(NodeIdentity.getDefaultInstance()).getEndedList()).isEmpty();
  }

  @Test
  void aNewEpochKillsTheOldWorkerAndIsSparedByALateDropOfThat() throws Exception {
    runJournaled();

    table.admit(journaled(3));
    table.drop(epoch(2));

    assertThat(worker.killed).isTrue();
    worker.exit.complete(null);
    assertThat(reported()).extracting(ClientReport::getEpoch).containsExactly(3L);
  }

  @Test
  void ordersAreAnsweredByTheWorkerOrItsExit() throws Exception {
    runJournaled();
    var taken = table.checkpoint(epoch(2));
    var refused = table.leave(epoch(2));
    worker.listener.accept(Message.of("checkpointed"));
    worker.listener.accept(Message.of("leave-failed").with("reason", "full"));
    var cutShort = table.checkpoint(epoch(2));
    var retired = table.retire();
    assertThat(retired).isNotDone();
    worker.exit.complete(null);

    assertThat(worker.orders).containsExactly("checkpoint", "leave", "checkpoint", "leave");
    assertThat(taken).isCompletedWithValue("");
    assertThat(refused).isCompletedWithValue("full");
    assertThat(cutShort).isCompletedWithValue("its worker exited first");
    assertThat(retired).isCompleted();
    assertThatThrownBy(() -> table.admit(journaled(3))).hasMessageContaining("stopping");
  }

  @Test
  void theNodesAttachKeysReplaceTheClients() {
    Message given =
        Message.of("attach")
            .with("client", "b")
            .with("journal.key", "mine")
            .with("strict-replay", 1)
            .with("other", 5);

    assertThat(AttachKeys.set(given, admission("a", "gpu"), 60).entries())
        .containsEntry("client", "a")
        .containsEntry("strict-replay", "0")
        .containsEntry("checkpoint.seconds", "60")
        .containsEntry("other", "5")
        .doesNotContainKey("journal.key");
    assertThat(AttachKeys.set(given, journaled(2), 60).entries())
        .containsEntry("journal.key", "key")
        .containsEntry("journal.target", "journal:1");
  }

  private void runJournaled() throws Exception {
    worker.ready.complete(null);
    table.admit(journaled(2));
    table.claim("epoch-2", 0, 2);
    table.claim("epoch-2", 1, 2);
  }

  private static AdmitRequest journaled(long epoch) {
    return admission("a", "gpu").toBuilder()
        .setEpoch(epoch)
        .setTicketHash(Secrets.hash("epoch-" + epoch))
        .setJournalTarget("journal:1")
        .setJournalKey("key")
        .build();
  }

  private List<ClientReport> reported() {
    return table.report(NodeIdentity.getDefaultInstance()).getClientsList();
  }

  private static AdmitRequest admission(String client, String gpu) {
    return AdmitRequest.newBuilder()
        .setClient(client)
        .setGpuUuid(gpu)
        .setEpoch(1)
        .setTicketHash(Secrets.hash("ticket-" + client))
        .build();
  }

  private static ClientEpoch epoch(long epoch) {
    return ClientEpoch.newBuilder().setId("a").setEpoch(epoch).build();
  }

  private Worker launch() {
    FakeWorker next = new FakeWorker();
    launched.add(next);
    return next;
  }

  private static final class FakeWorker implements Worker {
    final CompletableFuture<Void> ready = new CompletableFuture<>();
    final CompletableFuture<Void> exit = new CompletableFuture<>();
    volatile boolean stopped;
    volatile boolean killed;
    volatile Consumer<Message> listener = _ -> {};
    final List<String> orders = new ArrayList<>();

    @Override
    public void kill() {
      killed = true;
    }

    @Override
    public void tell(Message order) {
      orders.add(order.type());
    }

    @Override
    public void onMessage(Consumer<Message> next) {
      listener = next;
    }

    @Override
    public long pid() {
      return 77;
    }

    @Override
    public CompletableFuture<Void> ready() {
      return ready;
    }

    @Override
    public void onExit(Runnable action) {
      exit.thenRun(action);
    }

    @Override
    public void hand(Message attach, ClientConnection connection) {
      throw new AssertionError("the table hands nothing over");
    }

    @Override
    public void stop() {
      stopped = true;
    }
  }
}
