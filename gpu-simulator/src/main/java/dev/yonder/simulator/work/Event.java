package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The point in a stream, or in a capture, of its latest record. Guarded by the driver's lock. */
public final class Event {
  private final boolean timed;
  private @Nullable CompletableFuture<Long> reachedAtNs;
  private @Nullable Captured captured;

  record Captured(Capture capture, Set<Graph.Node> nodes) {}

  public Event(boolean timed) {
    this.timed = timed;
  }

  void recordAfter(CompletableFuture<?> work) {
    reachedAtNs = work.thenApply(_ -> System.nanoTime());
    captured = null;
  }

  /** An event that was never recorded is complete. */
  public CompletableFuture<?> completion() {
    if (captured != null) {
      captured.capture().invalidate();
      throw new DriverException(Result.CAPTURED_EVENT);
    }
    return reachedAtNs == null ? CompletableFuture.completedFuture(null) : reachedAtNs;
  }

  public long timeNs(Device device) {
    CompletableFuture<?> completion = completion();
    CompletableFuture<Long> time = reachedAtNs;
    if (!timed || time == null) {
      throw new DriverException(Result.INVALID_HANDLE);
    }
    device.query(completion);
    return time.join();
  }

  void recordIn(Capture capture, Set<Graph.Node> nodes) {
    captured = new Captured(capture, Set.copyOf(nodes));
  }

  boolean wasRecorded() {
    return reachedAtNs != null || captured != null;
  }

  @Nullable Captured captured() {
    return captured;
  }
}
