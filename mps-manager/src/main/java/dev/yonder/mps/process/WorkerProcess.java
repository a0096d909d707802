package dev.yonder.mps.process;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.Worker;
import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.control.ControlListener;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker in a child process. Thread-safe. Whatever the process does, {@link #ready} is settled
 * within {@link #START_TIMEOUT}, and before any exit action runs.
 */
public final class WorkerProcess implements Worker {
  /** Less than the 60 s that a client waits, so that the client hears the reason. */
  static final Duration START_TIMEOUT = Duration.ofSeconds(50);

  static final Duration STOP_GRACE = Duration.ofSeconds(3);

  private static final Logger log = LoggerFactory.getLogger(WorkerProcess.class);
  private static final Duration OUTPUT_TIMEOUT = Duration.ofSeconds(1);
  private static final Duration LAST_MESSAGES_TIMEOUT = Duration.ofSeconds(3);

  private final Process process;
  private final ControlListener listener;
  private final Timers timers;
  private final WorkerOutput output;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final CompletableFuture<Void> exit = new CompletableFuture<>();
  private volatile @Nullable ControlChannel channel;
  private volatile boolean stopping;
  private volatile Consumer<Message> hearer = _ -> {};

  private WorkerProcess(Process process, ControlListener listener, Timers timers) {
    this.process = process;
    this.listener = listener;
    this.timers = timers;
    this.output = new WorkerOutput(process);
  }

  public static WorkerProcess start(WorkerCommand command, Timers timers) throws IOException {
    ControlListener listener = ControlListener.open();
    Process process;
    try {
      process = command.builder(listener.path()).redirectErrorStream(true).start();
    } catch (IOException e) {
      listener.close();
      throw e;
    }
    WorkerProcess worker = new WorkerProcess(process, listener, timers);
    worker.watch();
    return worker;
  }

  @Override
  public long pid() {
    return process.pid();
  }

  @Override
  public CompletionStage<Void> ready() {
    return ready;
  }

  @Override
  public void onExit(Runnable action) {
    var _ =
        exit.thenRun(
            () -> {
              try {
                action.run();
              } catch (RuntimeException e) {
                log.error("worker {}: an action on its exit failed", pid(), e);
              }
            });
  }

  @Override
  public void hand(Message attach, ClientConnection connection) throws IOException {
    requireChannel().send(attach, connection);
  }

  @Override
  public void tell(Message order) throws IOException {
    requireChannel().send(order);
  }

  @Override
  public void onMessage(Consumer<Message> listener) {
    hearer = listener;
  }

  @Override
  public void kill() {
    stopping = true;
    destroy();
  }

  @Override
  public void stop() {
    stopping = true;
    if (!abandonStart("it was stopped")) {
      closeChannel();
      timers.after(STOP_GRACE, this::destroy);
    }
  }

  private void watch() {
    output.start();
    Thread greeter =
        Thread.ofPlatform().daemon().name("worker-control-" + pid()).start(this::listen);
    Thread.ofPlatform().daemon().name("worker-exit-" + pid()).start(() -> awaitExit(greeter));
    timers.after(
        START_TIMEOUT,
        () -> abandonStart("it was not ready in " + START_TIMEOUT.toSeconds() + " s"));
  }

  private void listen() {
    try {
      ControlChannel accepted;
      try (listener) {
        accepted = listener.accept();
      }
      channel = accepted;
      ControlChannel.Received greeting = accepted.receive();
      if (greeting == null) {
        // It is on its way out, and its exit status and last words will be the reason.
        timers.after(STOP_GRACE, this::destroy);
      } else if (greeting.message().type().equals("ready")) {
        ready.complete(null);
        for (var next = accepted.receive(); next != null; next = accepted.receive()) {
          hearer.accept(next.message());
        }
      } else {
        Message message = greeting.message();
        abandonStart(message.find("reason").orElse("it sent " + PeerText.quote(message.type())));
      }
    } catch (IOException | MalformedMessageException e) {
      if (process.isAlive() && !abandonStart("its control channel failed: " + e.getMessage())) {
        // Nothing more can be heard from it, so it cannot be left running.
        timers.after(STOP_GRACE, this::destroy);
      }
    }
  }

  private void awaitExit(Thread greeter) {
    try {
      int status = process.waitFor();
      listener.close();
      // What the worker said before it went is a better reason than its exit status.
      greeter.join(LAST_MESSAGES_TIMEOUT);
      if (!ready.isDone()) {
        String words = output.lastMessage(OUTPUT_TIMEOUT).map(line -> ": " + line).orElse("");
        abandonStart("it exited with status " + status + words);
      } else if (status != 0 && !stopping && !ready.isCompletedExceptionally()) {
        log.warn("worker {} exited with status {}", pid(), status);
      }
    } catch (IOException | InterruptedException e) {
      log.warn("worker {}: cannot clean up after it: {}", pid(), e.toString());
    } finally {
      abandonStart("it exited");
      closeChannel();
      exit.complete(null);
    }
  }

  /** Fails and kills a worker that is still starting. False if it is past that. */
  private boolean abandonStart(String reason) {
    boolean starting = ready.completeExceptionally(new IOException(reason));
    if (starting) {
      destroy();
    }
    return starting;
  }

  private ControlChannel requireChannel() throws IOException {
    ControlChannel open = channel;
    if (open == null) {
      throw new IOException("worker " + pid() + " is not ready");
    }
    return open;
  }

  private void closeChannel() {
    ControlChannel open = channel;
    if (open != null) {
      open.close();
    }
  }

  /** Through the handle, which leaves the output pipe to be read to its end. */
  private void destroy() {
    process.toHandle().destroyForcibly();
  }
}
