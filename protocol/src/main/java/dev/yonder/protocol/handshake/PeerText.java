package dev.yonder.protocol.handshake;

/** Makes text that a peer chose fit to appear in a log line or a refusal. */
public final class PeerText {
  private static final int QUOTED_CHARACTERS = 80;

  private PeerText() {}

  /** The text in quotes, shortened, and on one line. */
  public static String quote(String text) {
    return "'" + oneLine(text, QUOTED_CHARACTERS) + "'";
  }

  /** At most {@code limit} characters of the text, with a space for each control character. */
  public static String oneLine(String text, int limit) {
    StringBuilder line = new StringBuilder();
    text.codePoints()
        .limit(limit)
        .forEach(point -> line.appendCodePoint(Character.isISOControl(point) ? ' ' : point));
    return line.toString();
  }
}
