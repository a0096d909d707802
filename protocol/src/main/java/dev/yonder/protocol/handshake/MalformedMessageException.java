package dev.yonder.protocol.handshake;

/** The bytes are not a handshake message, or a message lacks what its type requires. */
public final class MalformedMessageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public MalformedMessageException(String message) {
    super(message);
  }
}
