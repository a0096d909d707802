package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.journal.UnrecoverableException;
import java.util.function.Consumer;

/**
 * Values that device code consumes, and that only the driver can choose. Another worker's driver
 * may choose others, so the lease is unprotected once the program has one. For the executing
 * thread.
 */
final class DriverValues {
  private final Reply reply;
  private final Consumer<String> onUnprotected;

  DriverValues(Reply reply, Machine.Journaling journaling) {
    this.reply = reply;
    onUnprotected = journaling.onUnprotected();
  }

  /** The reply's first value is one. */
  void reveal(String what) {
    String problem = "the program has " + what + ", which the driver chooses";
    if (reply.firstValueGiven() != Native.getLong(reply.slot(0))) {
      throw new UnrecoverableException(problem + ", and the new worker's has chosen another");
    }
    onUnprotected.accept(problem);
  }
}
