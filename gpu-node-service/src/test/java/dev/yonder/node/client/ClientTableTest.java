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
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.NodeIdentity;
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
    assertThat(table.claim("ticket-a", 0, 1)).isSameAs(worker);
    assertThat(table.claim("ticket-a", 1, 1)).isSameAs(worker);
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
    table.drop(List.of("a"));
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

  private Worker launch() {
    FakeWorker next = new FakeWorker();
    launched.add(next);
    return next;
  }

  private static final class FakeWorker implements Worker {
    final CompletableFuture<Void> ready = new CompletableFuture<>();
    final CompletableFuture<Void> exit = new CompletableFuture<>();
    volatile boolean stopped;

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
