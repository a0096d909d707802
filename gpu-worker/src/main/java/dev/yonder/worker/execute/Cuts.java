package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.driver.CudaException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds clean cuts in the stream: points with no open capture and no work left, where every global
 * is known and the client has been sent all that the device wrote.
 */
final class Cuts {
  /** How long to look for a point with no open capture. */
  private static final long SEARCH_NS = TimeUnit.SECONDS.toNanos(20);

  /** One of these is called, once, on the executing thread. */
  interface Use {
    /**
     * The device is idle, and stays so until this returns.
     *
     * @param notices how many the client must have confirmed for the cut to be of use, since a
     *     reply from before it could not be given again
     */
    void take(long notices);

    void fail(String reason);
  }

  private record Wanted(Use use, long sinceNs) {}

  private final Machine machine;
  private final Variables variables;
  private final LongSupplier nanoClock;
  private final Queue<Wanted> wanted = new ConcurrentLinkedQueue<>();

  Cuts(Machine machine, LongSupplier nanoClock) {
    this.machine = machine;
    this.variables = new Variables(machine);
    this.nanoClock = nanoClock;
  }

  /** From any thread. */
  void request(Use use) {
    wanted.add(new Wanted(use, nanoClock.getAsLong()));
  }

  /** Between frames. Takes one step towards a cut that is wanted, and says whether it did. */
  boolean tend() {
    Wanted next = wanted.peek();
    if (next == null || variables.isBusy()) {
      return false;
    }
    String obstacle;
    try {
      if (machine.ledger.isCapturing() || machine.code.isStaging()) {
        if (nanoClock.getAsLong() - next.sinceNs <= SEARCH_NS) {
          return false;
        }
        obstacle = "a stream capture is open";
      } else if (variables.findMore()) {
        return true;
      } else {
        obstacle = obstacle();
      }
    } catch (CudaException | IllegalStateException e) {
      obstacle = "the globals of a module cannot be listed: " + e.getMessage();
    }
    wanted.remove();
    if (obstacle != null) {
      next.use.fail(obstacle);
      return true;
    }
    machine.waits.revealAll();
    machine.notices.send(Notice.PROGRESS, 0, 0);
    next.use.take(machine.notices.observable());
    return true;
  }

  private @Nullable String obstacle() {
    String uncopyable = variables.obstacle();
    if (uncopyable != null) {
      return uncopyable;
    }
    return machine.waits.awaitIdle(machine.callbacks::anyUnanswered, nanoClock)
        ? null
        : "the device does not become idle: a callback or a kernel is still running";
  }
}
