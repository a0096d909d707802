package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.Presence;
import dev.yonder.protocol.handshake.BlockInput;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Gate;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where client libraries reach the gateway. Each connection has a virtual thread of its own, so one
 * that is slow or malformed affects no other.
 */
public final class CallPort implements AutoCloseable {
  public static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(5);

  /** Of which one address may have half. */
  public static final int MOST_HANDSHAKES = 4096;

  private static final Logger log = LoggerFactory.getLogger(CallPort.class);
  private static final Duration ACCEPT_BACK_OFF = Duration.ofMillis(200);
  private static final int BACKLOG = 512;
  private static final int PRESENCES_FOR_EACH_CLIENT = 64;

  private final ServerSocketChannel listener;
  private final Duration handshakeTimeout;
  private final MeterRegistry meters;
  private final int mostHandshakes;
  private final Semaphore handshakes;
  private final Gate addresses;
  private final Gate presences = new Gate(PRESENCES_FOR_EACH_CLIENT);

  private CallPort(
      ServerSocketChannel listener,
      Duration handshakeTimeout,
      int mostHandshakes,
      MeterRegistry meters) {
    this.mostHandshakes = mostHandshakes;
    this.handshakes = new Semaphore(mostHandshakes);
    this.addresses = new Gate(mostHandshakes / 2);
    this.listener = listener;
    this.handshakeTimeout = handshakeTimeout;
    this.meters = meters;
  }

  /** Listens. Connections wait in the backlog until {@link #serve} is called. */
  public static CallPort open(
      InetSocketAddress address,
      Duration handshakeTimeout,
      int mostHandshakes,
      MeterRegistry meters)
      throws IOException {
    ServerSocketChannel listener = ServerSocketChannel.open();
    try {
      listener.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(address, BACKLOG);
    } catch (IOException e) {
      listener.close();
      throw new BindException(
          "cannot listen on %s:%d: %s"
              .formatted(address.getHostString(), address.getPort(), e.getMessage()));
    }
    return new CallPort(listener, handshakeTimeout, mostHandshakes, meters);
  }

  public int port() {
    return listener.socket().getLocalPort();
  }

  public void serve(CallRequests requests, Relay relay) {
    Thread.ofPlatform().daemon().name("call-port").start(() -> acceptAll(requests, relay));
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }

  private void acceptAll(CallRequests requests, Relay relay) {
    while (listener.isOpen()) {
      try {
        SocketChannel connection = listener.accept();
        String address = String.valueOf(connection.socket().getInetAddress());
        if (!addresses.enter(address)) {
          turnAway(connection, addresses.limit() + " handshakes under way from this address");
        } else if (!handshakes.tryAcquire()) {
          addresses.leave(address);
          turnAway(connection, mostHandshakes + " handshakes under way");
        } else {
          Thread.ofVirtual().start(() -> handle(connection, address, requests, relay));
        }
      } catch (IOException e) {
        if (listener.isOpen()) {
          log.warn("cannot accept a client: {}", e.getMessage());
          LockSupport.parkNanos(ACCEPT_BACK_OFF.toNanos());
        }
      }
    }
  }

  /** The answer fits in a new socket's buffer, so this never waits for the peer. */
  private void turnAway(SocketChannel connection, String load) {
    count(RefusalCode.UNAVAILABLE.text());
    try (connection) {
      connection.write(
          ByteBuffer.wrap(
              RefusalCode.UNAVAILABLE
                  .because("the gateway has " + load + ", which is the limit")
                  .encode()));
    } catch (IOException e) {
      log.debug("a client had gone before it was turned away", e);
    }
  }

  private void attend(Message request, SocketChannel connection, CallRequests requests)
      throws RefusedException {
    boolean exiting = request.find("exiting").isPresent();
    String client = request.text("client");
    Presence presence = requests.attend(request);
    if (!presences.enter(client)) {
      throw new RefusedException(
          RefusalCode.UNAVAILABLE,
          "the client has " + presences.limit() + " presence connections, which is the limit");
    }
    new PresenceConnection(presence, exiting, connection).start(() -> presences.leave(client));
  }

  private void handle(
      SocketChannel connection, String address, CallRequests requests, Relay relay) {
    boolean passedOn = false;
    try {
      Message answer;
      try {
        Message request = receive(connection.socket());
        if (RequestType.of(request) == RequestType.ATTACH) {
          relay.start(request, connection);
          passedOn = true;
          count("relayed");
          return;
        }
        if (RequestType.of(request) == RequestType.PRESENCE) {
          attend(request, connection, requests);
          passedOn = true;
          count("present");
          return;
        }
        answer = requests.answer(request);
      } catch (RefusedException e) {
        answer = e.answer();
      } catch (MalformedMessageException e) {
        answer = RefusalCode.BAD_REQUEST.because(String.valueOf(e.getMessage()));
      } catch (RuntimeException e) {
        log.error("a request on the call port failed", e);
        answer = RefusalCode.UNAVAILABLE.because("the gateway failed; its log has the cause");
      }
      count(answer.find("code").orElse(answer.type()));
      connection.socket().getOutputStream().write(answer.encode());
    } catch (IOException | InterruptedException e) {
      count("broken");
      log.debug("a handshake broke off", e);
    } finally {
      handshakes.release();
      addresses.leave(address);
      if (!passedOn) {
        Sockets.close(connection);
      }
    }
  }

  /** The time-out covers the whole message, however slowly its bytes come. */
  private Message receive(Socket socket) throws IOException {
    long deadlineNs = System.nanoTime() + handshakeTimeout.toNanos();
    return Message.read(
        BlockInput.stream(
            (bytes, offset, length) -> {
              long leftMs = Duration.ofNanos(deadlineNs - System.nanoTime()).toMillis();
              socket.setSoTimeout(Math.clamp(leftMs, 1, Integer.MAX_VALUE));
              return socket.getInputStream().read(bytes, offset, length);
            }));
  }

  private void count(String outcome) {
    meters.counter("yonder.handshakes", "outcome", outcome).increment();
  }
}
