package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.handshake.Message;
import java.lang.foreign.Arena;

/** A connection that was passed to this process, whose descriptor it owns. For one thread. */
public record Peer(SocketLane lane) {
  public Peer(int descriptor) {
    this(new SocketLane(Arena.ofAuto(), descriptor));
  }

  public void answer(Message message) {
    write(message.encode());
  }

  public void write(byte[] bytes) {
    try (Arena arena = Arena.ofConfined()) {
      lane.write(arena.allocateFrom(JAVA_BYTE, bytes).address(), bytes.length, 0, 0);
    }
  }

  /** Sends a last message, if the peer is still there, and lets the connection go. */
  public void refuse(Message refusal) {
    try {
      answer(refusal);
    } catch (LaneClosedException _) {
      // There is no one left to tell.
    }
    release();
  }

  /** No other thread may be using the lane. */
  public void release() {
    lane.release();
  }
}
