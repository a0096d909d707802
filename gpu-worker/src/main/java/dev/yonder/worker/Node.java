package dev.yonder.worker;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.execute.StreamExecutor;
import dev.yonder.worker.execute.Supervisor;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** The worker's end of its control channel. The worker does not outlive the other end. */
final class Node implements Supervisor {
  private final ControlChannel control;
  private final BlockingQueue<Received> connections = new LinkedBlockingQueue<>();
  private final CompletableFuture<StreamExecutor> executor = new CompletableFuture<>();

  Node(ControlChannel control) {
    this.control = control;
  }

  BlockingQueue<Received> connections() {
    return connections;
  }

  /** Commands that came early are passed on now. */
  void sendCommandsTo(StreamExecutor target) {
    executor.complete(target);
  }

  void listen() {
    try {
      for (Received received = control.receive(); received != null; received = control.receive()) {
        String type = received.message().type();
        if (type.equals("attach")) {
          connections.add(received);
        } else {
          var _ = executor.thenAccept(target -> target.command(type));
        }
      }
      end(0, "the node has gone");
    } catch (IOException e) {
      end(1, "lost the node: " + e.getMessage());
    }
  }

  @Override
  public synchronized void report(Message event) {
    try {
      control.send(event);
    } catch (IOException e) {
      end(1, "lost the node: " + e.getMessage());
    }
  }

  @Override
  public void end(int exitStatus, String reason) {
    System.err.println("exiting: " + reason);
    Libc.exitNow(exitStatus);
  }
}
