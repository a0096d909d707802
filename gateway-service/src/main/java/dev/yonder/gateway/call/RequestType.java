package dev.yonder.gateway.call;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import java.util.Locale;

/** Everything that the call port answers. docs/handshake.md gives their keys. */
public enum RequestType {
  HELLO,
  RECOVER,
  PRESENCE,
  EXPLAIN,
  INSPECT,
  SAMPLE,
  DISCOVER,
  ATTACH;

  static RequestType of(Message request) throws RefusedException {
    for (RequestType type : values()) {
      if (type.text().equals(request.type())) {
        return type;
      }
    }
    throw new RefusedException(
        RefusalCode.BAD_REQUEST, "the call port does not answer " + PeerText.quote(request.type()));
  }

  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
