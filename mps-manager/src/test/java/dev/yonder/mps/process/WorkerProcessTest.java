package dev.yonder.mps.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.mps.ManualTimers;
import dev.yonder.mps.pool.Worker;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class WorkerProcessTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  private final ManualTimers timers = new ManualTimers();

  @Test
  void aWorkerExitsWhenItsChannelIsClosed() throws Exception {
    Worker worker = start("obey");
    worker.ready().toCompletableFuture().get();
    timers.fireAll();
    assertThat(ProcessHandle.of(worker.pid())).as("the start's time-out spares it").isPresent();
    worker.stop();
    assertGoes(worker);
  }

  @Test
  void aWorkersLastMessageIsHeardBeforeItsExit() throws Exception {
    Worker worker = start("answer");
    worker.ready().toCompletableFuture().get();
    List<String> heard = new CopyOnWriteArrayList<>();
    worker.onMessage(message -> heard.add(message.type()));

    worker.tell(Message.of("leave"));

    assertGoes(worker);
    assertThat(heard).containsExactly("heard-leave");
  }

  @Test
  void aWorkerThatWillNotExitIsKilled() throws Exception {
    Worker worker = start("linger");
    worker.ready().toCompletableFuture().get();
    worker.stop();
    timers.fireAll();
    assertGoes(worker);
  }

  @Test
  void aWorkerThatNeverGetsReadyIsKilled() throws Exception {
    Worker worker = start("hang");
    timers.fireAll();
    assertFails(worker, "not ready in 50 s");
  }

  @Test
  void aWorkerIsToldItsGpuAndItsOwnReasonIsPassedOn() throws Exception {
    assertFails(start("refuse"), "[--gpu, GPU-1] GPU-1");
  }

  @Test
  void aCrashIsExplainedByItsLastWords() throws Exception {
    assertFails(start("crash"), "status 1", "no luck");
  }

  @Test
  void aWorkerThatNeverConnectsIsExplainedToo() throws Exception {
    List<String> program = WorkerCommand.java(List.of(), CLASS_PATH, "no.Such");
    assertFails(WorkerProcess.start(WorkerCommand.forSimulator(program), timers), "no.Such");
  }

  @Test
  void aWorkerDoesNotInheritTokens() {
    assertThat(System.getenv()).as("set in this module's pom").containsKey("YONDER_NODE_TOKEN");
    assertThat(WorkerCommand.forSimulator(List.of("x")).builder(Path.of("y")).environment())
        .containsKey("PATH")
        .doesNotContainKey("YONDER_NODE_TOKEN");
  }

  private Worker start(String script) throws IOException {
    List<String> program =
        WorkerCommand.java(
            List.of("-Dscript=" + script), CLASS_PATH, ScriptedWorker.class.getName());
    return WorkerProcess.start(WorkerCommand.forGpu(program, "GPU-1"), timers);
  }

  private static void assertFails(Worker worker, String... reason) throws InterruptedException {
    assertThatThrownBy(worker.ready().toCompletableFuture()::get).hasMessageContainingAll(reason);
    assertGoes(worker);
  }

  private static void assertGoes(Worker worker) throws InterruptedException {
    CountDownLatch exit = new CountDownLatch(1);
    worker.onExit(exit::countDown);
    exit.await();
    assertThat(ProcessHandle.of(worker.pid())).isEmpty();
  }
}
