package dev.yonder.gateway.call;

import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import jdk.net.ExtendedSocketOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How the call port's sockets are set up and ended. */
final class Sockets {
  private static final Logger log = LoggerFactory.getLogger(Sockets.class);
  private static final int KEEPALIVE_IDLE_SECONDS = 30;
  private static final int KEEPALIVE_INTERVAL_SECONDS = 10;

  private Sockets() {}

  /** Small frames go at once, and keep-alive finds a peer whose machine has vanished. */
  static void prepareForStream(SocketChannel socket) throws IOException {
    socket
        .setOption(StandardSocketOptions.TCP_NODELAY, true)
        .setOption(StandardSocketOptions.SO_KEEPALIVE, true)
        .setOption(ExtendedSocketOptions.TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS)
        .setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, KEEPALIVE_INTERVAL_SECONDS);
  }

  static void endOutput(SocketChannel socket) {
    try {
      socket.shutdownOutput();
    } catch (IOException e) {
      log.debug("a socket had already ended", e);
    }
  }

  static void close(SocketChannel socket) {
    try {
      socket.close();
    } catch (IOException e) {
      log.debug("a socket did not close cleanly", e);
    }
  }
}
