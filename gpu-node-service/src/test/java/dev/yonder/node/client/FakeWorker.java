package dev.yonder.node.client;

import dev.yonder.mps.pool.Worker;
import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.handshake.Message;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/** A worker that does only what a test does for it. */
final class FakeWorker implements Worker {
  final CompletableFuture<Void> ready = new CompletableFuture<>();
  final CompletableFuture<Void> exit = new CompletableFuture<>();
  volatile boolean stopped;
  volatile boolean killed;
  volatile Consumer<Message> listener = _ -> {};
  final BlockingQueue<Message> orders = new LinkedBlockingQueue<>();

  @Override
  public void kill() {
    killed = true;
  }

  @Override
  public void tell(Message order) {
    orders.add(order);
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
