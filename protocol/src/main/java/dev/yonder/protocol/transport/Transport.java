package dev.yonder.protocol.transport;

import dev.yonder.protocol.handshake.Message;
import java.io.IOException;

/**
 * The worker's side of one way to carry a lane. Every lane begins as a TCP connection with an
 * {@code attach}, and a transport makes its own connection from that. {@link Transports} lists
 * them.
 */
interface Transport {
  /** The connection, and the answer with what the client needs to make its end. */
  record Opened(Connection connection, Message answer) {}

  /** As in {@code --transport}, and the start of its keys in the handshake. */
  String name();

  /** Whether its connections go on using the socket, and so release it. */
  boolean keepsSocket();

  /**
   * Writes nothing on the socket, and must not wait for the client.
   *
   * @throws IOException with the reason why this client cannot have it
   */
  Opened open(Message attach, SocketLane socket, Message answer) throws IOException;
}
