package dev.yonder.protocol.transport;

import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Chooses the best transport that both sides have. */
public final class Transports {
  private static final List<Transport> BEST_FIRST =
      List.of(new SharedMemoryTransport(), new TcpTransport());

  private Transports() {}

  /** Answers a client's {@code attach}. Unless this throws, it has taken the peer's socket over. */
  public static Connection accept(Peer peer, Message attach, Message answer)
      throws RefusedException {
    // A client that names none is older than the choice.
    String offered = attach.find("transports").orElse("tcp");
    List<String> reasons = new ArrayList<>();
    for (Transport transport : BEST_FIRST) {
      if (List.of(offered.split(",", -1)).contains(transport.name())) {
        try {
          return open(transport, peer, attach, answer.with("transport", transport.name()));
        } catch (IOException | MalformedMessageException e) {
          reasons.add("the transport " + transport.name() + " cannot be had: " + e.getMessage());
        }
      }
    }
    throw new RefusedException(
        RefusalCode.UNSUPPORTED,
        reasons.isEmpty()
            ? "the node has none of the transports " + PeerText.quote(offered)
            : String.join("; ", reasons));
  }

  private static Connection open(Transport transport, Peer peer, Message attach, Message answer)
      throws IOException {
    Transport.Opened opened = transport.open(attach, peer.lane(), answer);
    try {
      peer.answer(opened.answer());
    } catch (LaneClosedException _) {
      // The lane's reader finds that too.
      opened.connection().close();
    }
    if (!transport.keepsSocket()) {
      peer.release();
    }
    return opened.connection();
  }
}
