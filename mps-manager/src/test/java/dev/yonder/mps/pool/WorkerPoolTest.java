package dev.yonder.mps.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.mps.ManualTimers;
import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class WorkerPoolTest {
  private final ManualTimers timers = new ManualTimers();
  private final BlockingQueue<FakeWorker> launched = new LinkedBlockingQueue<>();
  private final WorkerPool pool = new WorkerPool(this::launch, timers);

  @Test
  void aTakenWorkerIsReplacedAndNeverGivenAgain() throws Exception {
    pool.fill();
    pool.fill();
    assertThat(pool.isWarm()).isFalse();
    FakeWorker first = launched.take().warm();
    assertThat(pool.isWarm()).isTrue();

    assertThat(pool.take()).isSameAs(first);
    FakeWorker second = launched.take().warm();
    first.stop();

    assertThat(pool.take()).isSameAs(second);
    assertThat(pool.failures()).isZero();
  }

  @Test
  void aWaitingClientHearsWhyItsWorkerFailed() throws Exception {
    pool.fill();
    FakeWorker first = launched.take();
    var take = new FutureTask<>(pool::take);
    Thread.ofPlatform().start(take);
    assertThat(launched.take()).as("the next starts without waiting").isNotSameAs(first);

    first.fail("out of memory");

    assertThatThrownBy(take::get).cause().hasMessage("a worker failed to start: out of memory");
  }

  @Test
  void failuresBackOffAndClientsAreRefusedMeanwhile() throws Exception {
    pool.fill();
    List<Long> delaysMs = new ArrayList<>();
    for (int attempt = 0; attempt < 8; attempt++) {
      launched.take().fail("no context");
      assertThatThrownBy(pool::take).hasMessageContaining("no context");
      assertThat(launched).isEmpty();
      delaysMs.add(timers.delays().getFirst().toMillis());
      timers.fireAll();
    }
    assertThat(delaysMs).containsExactly(500L, 1000L, 2000L, 4000L, 8000L, 16000L, 30000L, 30000L);

    launched.take().warm();
    pool.take();
    launched.take().fail("again");
    assertThat(timers.delays()).containsExactly(Duration.ofMillis(500));
  }

  @Test
  void aSpareThatDiesUnusedIsReplaced() throws Exception {
    pool.fill();
    launched.take().warm().stop();
    assertThat(pool.failures()).isEqualTo(1);
    timers.fireAll();
    FakeWorker replacement = launched.take().warm();
    assertThat(pool.take()).isSameAs(replacement);
  }

  @Test
  void aLaunchThatThrowsIsARefusal() {
    WorkerPool broken =
        new WorkerPool(
            () -> {
              throw new IOException("no java here");
            },
            timers);
    broken.fill();
    assertThatThrownBy(broken::awaitWarm).hasMessageContaining("no java here");
    assertThat(timers.delays()).hasSize(1);
  }

  @Test
  void closingStopsEveryWorkerAndStartsNoMore() throws Exception {
    pool.fill();
    FakeWorker taken = launched.take().warm();
    pool.take();
    FakeWorker spare = launched.take();

    pool.close();
    pool.fill();

    assertThat(taken.exit).isDone();
    assertThat(spare.exit).isDone();
    assertThat(launched).isEmpty();
    assertThatThrownBy(pool::take).hasMessage("the node is stopping");
  }

  private Worker launch() {
    FakeWorker worker = new FakeWorker();
    launched.add(worker);
    return worker;
  }

  private static final class FakeWorker implements Worker {
    final CompletableFuture<Void> ready = new CompletableFuture<>();
    final CompletableFuture<Void> exit = new CompletableFuture<>();

    FakeWorker warm() {
      ready.complete(null);
      return this;
    }

    void fail(String reason) {
      ready.completeExceptionally(new IOException(reason));
      exit.complete(null);
    }

    @Override
    public void kill() {
      throw new AssertionError("the pool kills nothing");
    }

    @Override
    public void tell(Message order) {
      throw new AssertionError("the pool gives no orders");
    }

    @Override
    public void onMessage(Consumer<Message> listener) {
      throw new AssertionError("the pool does not listen");
    }

    @Override
    public long pid() {
      return 1;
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
      throw new AssertionError("the pool hands nothing over");
    }

    @Override
    public void stop() {
      fail("stopped");
    }
  }
}
