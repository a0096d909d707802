package dev.yonder.worker.checkpoint;

/**
 * What a standby says to the worker whose state it takes, after the {@code handover} message that
 * opens each connection. Every word has 8 bytes, little-endian.
 *
 * <p>On a connection with {@code role=chunks} it sends a chunk's key and gets its bytes. The one
 * with {@code role=main} stops the program, and its answer describes the state. On that one the
 * standby sends {@link #WORKING} each second, and then {@link #RESTORED}, which the other worker
 * repeats if the state has stayed as it was.
 */
public final class HandoverWire {
  public static final long WORKING = 1;
  public static final long RESTORED = 2;

  private HandoverWire() {}
}
