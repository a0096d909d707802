package dev.yonder.mps;

import dev.yonder.mps.pool.Timers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Timers that go off when a test says so. */
public final class ManualTimers implements Timers {
  private record Timer(Duration delay, Runnable action) {}

  private final List<Timer> pending = new CopyOnWriteArrayList<>();

  @Override
  public void after(Duration delay, Runnable action) {
    pending.add(new Timer(delay, action));
  }

  public List<Duration> delays() {
    return pending.stream().map(Timer::delay).toList();
  }

  public void fireAll() {
    for (Timer timer : pending) {
      pending.remove(timer);
      timer.action().run();
    }
  }
}
