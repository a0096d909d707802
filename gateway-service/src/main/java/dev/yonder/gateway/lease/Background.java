package dev.yonder.gateway.lease;

import dev.yonder.protocol.service.Failures;
import org.slf4j.LoggerFactory;

/** Runs work that may wait for a node, where nobody has to wait for it. */
@FunctionalInterface
public interface Background {
  void run(Runnable work);

  static Background virtualThreads() {
    Thread.Builder builder =
        Thread.ofVirtual()
            .uncaughtExceptionHandler(
                (_, failure) ->
                    LoggerFactory.getLogger(Background.class)
                        .warn("work in the background failed: {}", Failures.describe(failure)));
    var threads = builder.factory();
    return work -> threads.newThread(work).start();
  }
}
