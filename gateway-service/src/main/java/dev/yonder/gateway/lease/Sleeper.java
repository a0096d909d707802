package dev.yonder.gateway.lease;

import java.time.Duration;

/** Lets time pass, on the same clock that the gateway reads. */
@FunctionalInterface
public interface Sleeper {
  void sleep(Duration duration) throws InterruptedException;
}
