package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.node.Node;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries a connection between a client and a node that it cannot reach itself. Thread-safe.
 *
 * <p>Each direction has a platform thread and one buffer. Bytes are passed on as soon as they come,
 * and no more are read until they have been, so a slow reader slows its writer.
 */
public final class Relay {
  private static final Logger log = LoggerFactory.getLogger(Relay.class);
  private static final int BUFFER_BYTES = 256 * 1024;
  private static final int CONNECT_TIMEOUT_MS = 3000;

  /** How long one direction may go on after the other has ended, to deliver its last bytes. */
  private static final Duration LINGER = Duration.ofSeconds(3);

  private final Leases leases;
  private final Counter bytesToNodes;
  private final Counter bytesToClients;
  private final AtomicInteger connections = new AtomicInteger();

  public Relay(Leases leases, MeterRegistry meters) {
    this.leases = leases;
    this.bytesToNodes = meters.counter("yonder.relay.bytes", "to", "node");
    this.bytesToClients = meters.counter("yonder.relay.bytes", "to", "client");
    Gauge.builder("yonder.relay.connections", connections::get)
        .description("Connections being relayed; a client has two")
        .register(meters);
  }

  /** Forwards the message to its ticket's node. Unless this throws, it now owns the connection. */
  void start(Message attach, SocketChannel client) throws RefusedException, IOException {
    Node node =
        leases
            .nodeFor(attach.text("ticket"))
            .orElseThrow(
                () ->
                    new RefusedException(
                        RefusalCode.UNAUTHENTICATED,
                        "the gateway does not know that ticket, or it has expired"));
    Sockets.prepareForStream(client);
    SocketChannel upstream = connect(node, attach.encode());
    CountDownLatch directions = new CountDownLatch(2);
    connections.incrementAndGet();
    Thread.Builder threads = Thread.ofPlatform().daemon().name("relay");
    threads.start(() -> carry(client, upstream, bytesToNodes, directions));
    threads.start(
        () -> {
          try {
            carry(upstream, client, bytesToClients, directions);
          } finally {
            connections.decrementAndGet();
          }
        });
  }

  private static SocketChannel connect(Node node, byte[] attach)
      throws RefusedException, IOException {
    SocketChannel socket = SocketChannel.open();
    try {
      Sockets.prepareForStream(socket);
      socket
          .socket()
          .connect(new InetSocketAddress(node.host(), node.dataPort()), CONNECT_TIMEOUT_MS);
      socket.socket().getOutputStream().write(attach);
      return socket;
    } catch (IOException e) {
      socket.close();
      // A refusal comes from the node's machine, so the node has gone and its workers with it.
      throw new RefusedException(
          e instanceof ConnectException ? RefusalCode.GONE : RefusalCode.UNAVAILABLE,
          "the gateway cannot reach node %s at %s:%d: %s"
              .formatted(node.id(), node.host(), node.dataPort(), e.getMessage()));
    }
  }

  private static void carry(
      SocketChannel from, SocketChannel to, Counter bytes, CountDownLatch directions) {
    try {
      copy(from, to, bytes);
    } catch (IOException e) {
      log.debug("a relayed connection broke off", e);
    } finally {
      Sockets.endOutput(to);
      directions.countDown();
      linger(directions);
      Sockets.close(from);
      Sockets.close(to);
    }
  }

  private static void copy(SocketChannel from, SocketChannel to, Counter bytes) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
    while (from.read(buffer.clear()) >= 0) {
      buffer.flip();
      while (buffer.hasRemaining()) {
        to.write(buffer);
      }
      bytes.increment(buffer.limit());
    }
  }

  private static void linger(CountDownLatch directions) {
    try {
      if (!directions.await(LINGER.toMillis(), TimeUnit.MILLISECONDS)) {
        log.debug("closing a relayed connection that only one side has ended");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
