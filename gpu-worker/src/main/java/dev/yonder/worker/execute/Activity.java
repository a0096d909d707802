package dev.yonder.worker.execute;

import dev.yonder.protocol.handshake.Message;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Tells the node when the program has neither made a call nor waited for one for a long time. */
final class Activity {
  private final long limitNs;
  private final Consumer<Message> report;
  private final LongSupplier nanoClock;
  private final AtomicLong position = new AtomicLong();
  private final AtomicBoolean waiting = new AtomicBoolean();

  private long seenPosition;
  private long sinceNs;
  private boolean idle;

  Activity(Optional<Duration> limit, Consumer<Message> report, LongSupplier nanoClock) {
    this.limitNs = limit.map(Duration::toNanos).orElse(Long.MAX_VALUE);
    this.report = report;
    this.nanoClock = nanoClock;
    sinceNs = nanoClock.getAsLong();
  }

  /** On the executing thread. */
  void note(long streamPosition, boolean isWaiting) {
    position.setRelease(streamPosition);
    waiting.setRelease(isWaiting);
  }

  /** From one thread. */
  void tick() {
    long nowNs = nanoClock.getAsLong();
    if (position.get() != seenPosition || waiting.get()) {
      seenPosition = position.get();
      sinceNs = nowNs;
    }
    boolean isIdle = nowNs != sinceNs && nowNs - sinceNs >= limitNs;
    if (isIdle != idle) {
      idle = isIdle;
      report.accept(Message.of(isIdle ? "idle" : "busy"));
    }
  }
}
