package dev.yonder.worker;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.transport.Peer;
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
  private final BlockingQueue<Received> orders = new LinkedBlockingQueue<>();
  private final Connections connections = new Connections(this);
  private final CompletableFuture<StreamExecutor> executor = new CompletableFuture<>();
  private final CompletableFuture<MemoryGauge> gauge = new CompletableFuture<>();

  Node(ControlChannel control) {
    this.control = control;
  }

  /** The node's {@code follow}, and a client's first two connections. */
  BlockingQueue<Received> orders() {
    return orders;
  }

  Connections connections() {
    return connections;
  }

  /** Commands that came early are passed on now. */
  void sendCommandsTo(StreamExecutor target) {
    executor.complete(target);
  }

  void measureWith(MemoryGauge memory) {
    gauge.complete(memory);
  }

  void listen() {
    try {
      for (Received received = control.receive(); received != null; received = control.receive()) {
        take(received);
      }
      end(0, "the node has gone");
    } catch (IOException e) {
      end(1, "lost the node: " + e.getMessage());
    }
  }

  private void take(Received received) {
    Message message = received.message();
    switch (message.type()) {
      case "attach", "follow" -> {
        if (message.find("reattach").isPresent()) {
          connections.reattach(received);
        } else {
          orders.add(received);
        }
      }
      case "measure" -> {
        var _ = gauge.thenAccept(MemoryGauge::measure);
      }
      case "handover" -> {
        var _ =
            executor.thenAccept(
                target -> target.handOver(new Peer(received.descriptor()), message));
      }
      default -> {
        var _ = executor.thenAccept(target -> target.command(message));
      }
    }
  }

  @Override
  public void expectEnd() {
    connections.expectEnd();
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
