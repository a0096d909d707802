package dev.yonder.protocol.handshake;

/** Why a request was refused, for programs; a refusal's reason is for people. */
public enum RefusalCode {
  UNAUTHENTICATED("unauthenticated"),
  NO_GPU("no-gpu"),
  VERSION("version"),
  BAD_REQUEST("bad-request"),
  UNSUPPORTED("unsupported"),
  UNAVAILABLE("unavailable"),
  GONE("gone"),
  FORBIDDEN("forbidden"),
  CANCELLED("cancelled");

  private static final int REASON_CHARACTERS = 500;

  private final String text;

  RefusalCode(String text) {
    this.text = text;
  }

  /** The value of the {@code code} key. */
  public String text() {
    return text;
  }

  /** The {@code refused} message with this code. */
  public Message because(String reason) {
    return Message.of("refused")
        .with("code", text)
        .with("reason", PeerText.oneLine(reason, REASON_CHARACTERS));
  }
}
