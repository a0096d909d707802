package dev.yonder.mps.pool;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one spare worker for a GPU. Taking the spare starts the next, so clients that arrive
 * together have their workers started side by side. Thread-safe.
 *
 * <p>A spare that fails is replaced after a delay that doubles with each failure in a row. Until
 * then there is no spare, and clients are refused with the reason for the failure.
 */
public final class WorkerPool implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(WorkerPool.class);
  private static final Duration FIRST_BACK_OFF = Duration.ofMillis(500);
  private static final Duration LONGEST_BACK_OFF = Duration.ofSeconds(30);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);

  private final WorkerLauncher launcher;
  private final Timers timers;

  private final Set<Worker> running = new HashSet<>();
  private @Nullable Worker spare;
  private String whyNoSpare = "the pool has not been started";
  private Duration backOff = FIRST_BACK_OFF;
  private long failures;
  private boolean closed;

  public WorkerPool(WorkerLauncher launcher, Timers timers) {
    this.launcher = launcher;
    this.timers = timers;
  }

  /** Starts a spare, unless there is one. */
  public synchronized void fill() {
    if (closed || spare != null) {
      return;
    }
    Worker worker;
    try {
      worker = launcher.launch();
    } catch (IOException e) {
      backOff(requireNonNullElse(e.getMessage(), e.toString()));
      return;
    }
    spare = worker;
    running.add(worker);
    worker.onExit(() -> exited(worker));
  }

  /** Waits until the spare is ready, and leaves it in the pool. */
  public void awaitWarm() throws WorkerUnavailableException, InterruptedException {
    awaitReady(requireSpare());
  }

  /** A ready worker, which is now the caller's to stop. Waits at most for one worker's start. */
  public Worker take() throws WorkerUnavailableException, InterruptedException {
    Worker worker;
    synchronized (this) {
      worker = requireSpare();
      spare = null;
      fill();
    }
    try {
      awaitReady(worker);
    } catch (InterruptedException e) {
      worker.stop();
      throw e;
    }
    synchronized (this) {
      // Only a worker put to use resets the delay: some get ready and then die, over and over.
      backOff = FIRST_BACK_OFF;
    }
    return worker;
  }

  public synchronized boolean isWarm() {
    return spare != null && spare.ready().toCompletableFuture().isDone() && whyNot(spare) == null;
  }

  /** How many spares have failed to start, or died unused. */
  public synchronized long failures() {
    return failures;
  }

  /** Stops every worker that the pool has started, taken ones too, and waits for them to go. */
  @Override
  public synchronized void close() {
    closed = true;
    spare = null;
    whyNoSpare = "the node is stopping";
    Set.copyOf(running).forEach(Worker::stop);
    long deadlineNs = System.nanoTime() + STOP_TIMEOUT.toNanos();
    try {
      while (!running.isEmpty()) {
        long leftMs = Duration.ofNanos(deadlineNs - System.nanoTime()).toMillis();
        if (leftMs <= 0) {
          log.warn("workers {} outlived being killed", running.stream().map(Worker::pid).toList());
          return;
        }
        wait(leftMs);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized Worker requireSpare() throws WorkerUnavailableException {
    if (spare == null) {
      throw new WorkerUnavailableException(whyNoSpare);
    }
    return spare;
  }

  private synchronized void exited(Worker worker) {
    running.remove(worker);
    notifyAll();
    if (worker.equals(spare)) {
      spare = null;
      backOff(requireNonNullElse(whyNot(worker), "it exited while it waited for a client"));
    }
  }

  private void backOff(String reason) {
    failures++;
    whyNoSpare = cannotStart(reason);
    log.warn("{}; trying again in {} ms", whyNoSpare, backOff.toMillis());
    timers.after(backOff, this::fill);
    Duration doubled = backOff.multipliedBy(2);
    backOff = doubled.compareTo(LONGEST_BACK_OFF) < 0 ? doubled : LONGEST_BACK_OFF;
  }

  private static void awaitReady(Worker worker)
      throws WorkerUnavailableException, InterruptedException {
    try {
      worker.ready().toCompletableFuture().get();
    } catch (ExecutionException e) {
      throw new WorkerUnavailableException(cannotStart(reason(e)));
    }
  }

  /** Why the worker did not get ready, or null if it has not failed. */
  private static @Nullable String whyNot(Worker worker) {
    var ready = worker.ready().toCompletableFuture();
    return ready.isCompletedExceptionally() ? reason(ready.exceptionNow()) : null;
  }

  private static String reason(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null ? reason(cause) : requireNonNullElse(failure.getMessage(), "" + failure);
  }

  private static String cannotStart(String reason) {
    return "a worker failed to start: " + reason;
  }
}
