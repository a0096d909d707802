package dev.yonder.protocol.transport;

/** The other side has gone, or the lane was closed. */
public final class LaneClosedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public LaneClosedException(String message) {
    super(message);
  }
}
