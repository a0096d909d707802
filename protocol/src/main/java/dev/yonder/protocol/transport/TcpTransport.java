package dev.yonder.protocol.transport;

import dev.yonder.protocol.handshake.Message;
import java.util.UUID;

/** The socket that the client attached by, with further streams for bulk bytes if it asks. */
final class TcpTransport implements Transport {
  private static final int MOST_STREAMS = 16;

  @Override
  public String name() {
    return "tcp";
  }

  @Override
  public boolean keepsSocket() {
    return true;
  }

  @Override
  public Opened open(Message attach, SocketLane socket, Message answer) {
    long wanted = attach.find("tcp.streams").isPresent() ? attach.number("tcp.streams") : 1;
    if (wanted <= 1) {
      return new Opened(socket, answer);
    }
    int streams = (int) Math.min(wanted, MOST_STREAMS);
    String bundle = UUID.randomUUID().toString();
    return new Opened(
        new StripedLane(socket, streams, bundle),
        answer.with("tcp.streams", streams).with("tcp.bundle", bundle));
  }
}
