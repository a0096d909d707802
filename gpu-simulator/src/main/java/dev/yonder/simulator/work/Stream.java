package dev.yonder.simulator.work;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * A chain of futures, each of which starts when the one before has ended. Its thread exists only
 * while there is work, and for a short time after. Guarded by the driver's lock.
 */
public final class Stream {
  private static final long IDLE_SECONDS = 2;
  private static final int QUEUE_HALF = 16_384;

  private final boolean blocking;
  private final Executor thread =
      new ThreadPoolExecutor(
          0,
          1,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          Thread.ofPlatform().name("simulator-stream").daemon().factory());
  private CompletableFuture<?> tail = CompletableFuture.completedFuture(null);
  private CompletableFuture<?> lastHalf = tail;
  private long appended;

  Stream(boolean blocking) {
    this.blocking = blocking;
  }

  /** Whether it synchronises with the legacy stream. */
  boolean isBlocking() {
    return blocking;
  }

  /** Completes when all that has been submitted so far has ended. */
  CompletableFuture<?> tail() {
    return tail;
  }

  void waitFor(CompletableFuture<?> other) {
    if (!other.isDone()) {
      tail = CompletableFuture.allOf(tail, other);
    }
  }

  CompletableFuture<?> append(Runnable work) {
    tail = tail.thenRunAsync(work, thread);
    return tail;
  }

  /** As in NVIDIA's driver, a caller that runs far ahead of the device is made to wait. */
  void limitBacklog(Device device) {
    if (++appended % QUEUE_HALF == 0) {
      CompletableFuture<?> older = lastHalf;
      lastHalf = tail;
      device.await(older);
    }
  }
}
