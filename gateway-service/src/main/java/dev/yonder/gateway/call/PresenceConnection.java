package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.lease.Presence;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.Failures;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.SocketChannel;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listens to a client that has no worker or is exiting, on a virtual thread. It owns the
 * connection.
 */
record PresenceConnection(Presence presence, boolean exiting, SocketChannel connection) {
  private static final Logger log = LoggerFactory.getLogger(PresenceConnection.class);

  void start(Runnable ended) {
    Thread.ofVirtual().name("presence").start(() -> serve(ended));
  }

  private void serve(Runnable ended) {
    try {
      if (awaitEnd(connection.socket())) {
        presence.closed();
        if (exiting) {
          Sockets.close(connection);
          // A worker's report usually ends it first, once the GPU is truly free.
          Thread.sleep(Leases.RECONNECT_LIMIT);
          presence.exited();
        }
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {
      log.warn("a presence failed, and its client must open another: {}", Failures.describe(e));
    } finally {
      Sockets.close(connection);
      ended.run();
    }
  }

  /** True if the peer closed or reset the connection, and false if it is of no more use. */
  private boolean awaitEnd(Socket socket) {
    try {
      socket.getOutputStream().write(Message.of("present").encode());
      // There is no keep-alive, since its failure would read as the program's exit.
      socket.setSoTimeout(Math.toIntExact(Presence.SILENCE_LIMIT.toMillis()));
      byte[] signs = new byte[256];
      while (socket.getInputStream().read(signs) >= 0) {
        if (!presence.renew()) {
          return false;
        }
      }
      return true;
    } catch (SocketTimeoutException e) {
      return false;
    } catch (IOException e) {
      return true;
    }
  }
}
