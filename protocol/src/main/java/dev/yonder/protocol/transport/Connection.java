package dev.yonder.protocol.transport;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;

/** A lane for as long as one connection of some {@link Transport} lasts. */
public interface Connection extends Lane {
  /** Takes over a further socket that the client has opened for this connection. */
  default void join(Peer peer, Message request) {
    peer.refuse(RefusalCode.BAD_REQUEST.because("the lane takes no further streams"));
  }

  /** Frees its descriptors, memory and threads. No other thread may be using it. */
  void release();
}
