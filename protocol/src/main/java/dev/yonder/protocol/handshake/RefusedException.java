package dev.yonder.protocol.handshake;

/** A request that is to be answered with a {@code refused} message. */
public final class RefusedException extends Exception {
  private static final long serialVersionUID = 1L;

  private final RefusalCode code;
  private final String reason;

  public RefusedException(RefusalCode code, String reason) {
    super(reason);
    this.code = code;
    this.reason = reason;
  }

  public RefusalCode code() {
    return code;
  }

  public String reason() {
    return reason;
  }

  public Message answer() {
    return code.because(reason);
  }
}
