package dev.yonder.protocol.transport;

/** Busy waiting inside a bulk transfer, where the next piece is nearer than a wake-up. */
final class Spinning {
  /** With few cores, a spinning thread takes the one that the thread it waits for needs. */
  private static final long LIMIT_NS =
      Runtime.getRuntime().availableProcessors() >= 8 ? 300_000 : 0;

  private Spinning() {}

  /** Pauses briefly. False once it is time to sleep instead. */
  static boolean goesOn(long startNs) {
    Thread.onSpinWait();
    return System.nanoTime() - startNs < LIMIT_NS;
  }
}
