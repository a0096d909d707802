package dev.yonder.worker;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.simulator.Simulator;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.StandardStreams;
import dev.yonder.worker.execute.Rehearsal;
import dev.yonder.worker.execute.StreamExecutor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A worker: {@code --control SOCKET (--gpu UUID | --simulate)}. It serves one client, then exits.
 */
public final class WorkerMain {
  private WorkerMain() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler(
        (_, failure) -> {
          failure.printStackTrace(System.err);
          Libc.exitNow(1);
        });
    if (arguments.length < 3
        || !arguments[0].equals("--control")
        || !List.of("--gpu", "--simulate").contains(arguments[2])) {
      System.err.println("usage: WorkerMain --control SOCKET (--gpu UUID | --simulate)");
      Libc.exitNow(2);
    }
    Node node = new Node(ControlChannel.connect(Path.of(arguments[1])));
    Thread.ofPlatform().daemon().name("control").start(node::listen);

    boolean simulated = arguments[2].equals("--simulate");
    Gpu gpu;
    try {
      // The node chose the card with CUDA_VISIBLE_DEVICES.
      gpu =
          Gpu.open(
              simulated
                  ? new Simulator().symbols()
                  : SymbolLookup.libraryLookup("libcuda.so.1", Arena.global()));
    } catch (RuntimeException e) {
      String reason = "cannot make a CUDA context: " + e.getMessage();
      node.report(Message.of("failed").with("reason", reason));
      node.end(1, reason);
      return;
    }
    Attachment attachment = new Attachment(gpu, StandardStreams.capture(), node);
    node.measureWith(new MemoryGauge(gpu, node));
    node.report(Message.of("ready"));
    AtomicBoolean taken = new AtomicBoolean();
    // The simulator's own code is most of its time, so a rehearsal would only cost a core.
    if (Boolean.parseBoolean(System.getProperty("yonder.rehearse", String.valueOf(!simulated)))) {
      Thread.ofPlatform().daemon().name("rehearsal").start(() -> rehearse(taken));
    }
    StreamExecutor executor = attachment.accept();
    taken.set(true);
    if (executor != null) {
      node.sendCommandsTo(executor);
      executor.run();
    }
  }

  private static void rehearse(AtomicBoolean taken) {
    try {
      int _ = Rehearsal.run(Rehearsal.STEPS, taken::get);
    } catch (RuntimeException e) {
      System.err.println("the rehearsal failed, so the first calls will be slower: " + e);
    }
  }
}
