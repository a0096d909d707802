package dev.yonder.mps.pool;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The passing of time, as the pool and the node see it. */
@FunctionalInterface
public interface Timers {
  /** Runs a short action later, never inside this call. */
  void after(Duration delay, Runnable action);

  static Timers system() {
    return (delay, action) ->
        CompletableFuture.delayedExecutor(delay.toNanos(), TimeUnit.NANOSECONDS).execute(action);
  }
}
