package dev.yonder.mps.pool;

import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

/** A worker that has been started. It serves at most one client, ever. Thread-safe. */
public interface Worker {
  long pid();

  /** Completes when the worker can take a client, or with an exception that says why it cannot. */
  CompletionStage<Void> ready();

  /** Runs the action once the process has gone, and with it all that it held on the GPU. */
  void onExit(Runnable action);

  /** Gives a ready worker a client's message, and a copy of the connection that it came on. */
  void hand(Message attach, ClientConnection connection) throws IOException;

  /** Asks the worker to exit, and kills it if it does not. Returns at once. */
  void stop();

  /** Ends the worker at once, even one that is paused. */
  void kill();

  /** Sends a ready worker a message. */
  void tell(Message order) throws IOException;

  /** Sets who hears what the worker says after it is ready. All is heard before any exit action. */
  void onMessage(Consumer<Message> listener);
}
