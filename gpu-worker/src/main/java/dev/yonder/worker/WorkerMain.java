package dev.yonder.worker;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.simulator.Simulator;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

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
      exit(2, "usage: WorkerMain --control SOCKET (--gpu UUID | --simulate)");
    }
    ControlChannel control = ControlChannel.connect(Path.of(arguments[1]));
    BlockingQueue<ControlChannel.Received> connections = new LinkedBlockingQueue<>();
    Thread.ofPlatform().daemon().name("control").start(() -> watch(control, connections));

    Gpu gpu;
    try {
      // The node chose the card with CUDA_VISIBLE_DEVICES.
      gpu =
          Gpu.open(
              arguments[2].equals("--simulate")
                  ? new Simulator().symbols()
                  : SymbolLookup.libraryLookup("libcuda.so.1", Arena.global()));
    } catch (RuntimeException e) {
      String reason = "cannot make a CUDA context: " + e.getMessage();
      control.send(Message.of("failed").with("reason", reason));
      exit(1, reason);
      return;
    }
    Attachment attachment = new Attachment(gpu, Libc.captureStandardOutput());
    control.send(Message.of("ready"));
    attachment.serve(connections, WorkerMain::exit);
  }

  private static void watch(ControlChannel control, BlockingQueue<ControlChannel.Received> queue) {
    try {
      for (var received = control.receive(); received != null; received = control.receive()) {
        queue.add(received);
      }
      exit(0, "the node has gone");
    } catch (IOException e) {
      exit(1, "lost the node: " + e.getMessage());
    }
  }

  private static void exit(int status, String reason) {
    System.err.println("exiting: " + reason);
    Libc.exitNow(status);
  }
}
