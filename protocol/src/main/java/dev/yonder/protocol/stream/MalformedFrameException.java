package dev.yonder.protocol.stream;

/** The stream broke the protocol, so nothing after this point can be trusted. */
public final class MalformedFrameException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public MalformedFrameException(String message) {
    super(message);
  }
}
