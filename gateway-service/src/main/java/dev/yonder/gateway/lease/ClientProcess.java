package dev.yonder.gateway.lease;

import dev.yonder.protocol.handshake.PeerText;

/** What a client says of itself. It is shown to people, and nothing depends on it. */
public record ClientProcess(long pid, String host, String program) {
  private static final int CHARACTERS = 255;

  public ClientProcess {
    host = PeerText.oneLine(host, CHARACTERS);
    program = PeerText.oneLine(program, CHARACTERS);
  }
}
