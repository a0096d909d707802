package dev.yonder.node.client;

import dev.yonder.mps.pool.Worker;
import dev.yonder.protocol.control.ClientConnection;
import dev.yonder.protocol.control.ClientListener;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.ProtocolVersion;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.ClientEpoch;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where clients and standbys reach a node. It reads one message from each connection, on a thread
 * of its own, and hands the connection to a worker. No byte of a call stream passes through the
 * node.
 */
public final class DataPort implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(DataPort.class);
  private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration ACCEPT_BACK_OFF = Duration.ofMillis(200);
  private static final int MAX_HANDSHAKES = 1024;

  private final ClientListener listener;
  private final ClientTable clients;
  private final WorkerKeys keys;
  private final MeterRegistry meters;
  private final Semaphore handshakes = new Semaphore(MAX_HANDSHAKES);

  private DataPort(
      ClientListener listener, ClientTable clients, WorkerKeys keys, MeterRegistry meters) {
    this.listener = listener;
    this.keys = keys;
    this.clients = clients;
    this.meters = meters;
  }

  public static DataPort serve(
      ClientListener listener, ClientTable clients, WorkerKeys keys, MeterRegistry meters) {
    DataPort port = new DataPort(listener, clients, keys, meters);
    Thread.ofPlatform().daemon().name("data-port").start(port::acceptAll);
    return port;
  }

  public int port() {
    return listener.port();
  }

  @Override
  public void close() {
    listener.close();
  }

  private void acceptAll() {
    while (true) {
      try {
        ClientConnection connection = listener.accept();
        if (connection == null) {
          return;
        }
        if (handshakes.tryAcquire()) {
          Thread.ofPlatform().daemon().name("attach").start(() -> handle(connection));
        } else {
          turnAway(connection);
        }
      } catch (IOException e) {
        log.warn("cannot accept a client: {}", e.getMessage());
        LockSupport.parkNanos(ACCEPT_BACK_OFF.toNanos());
      }
    }
  }

  /** The answer fits in a new socket's buffer, so this never waits for the peer. */
  private void turnAway(ClientConnection connection) {
    count(RefusalCode.UNAVAILABLE.text());
    try (connection) {
      connection.send(
          RefusalCode.UNAVAILABLE.because(
              "the node has " + MAX_HANDSHAKES + " handshakes under way, which is the limit"));
    } catch (IOException e) {
      log.debug("a client had gone before it was turned away", e);
    }
  }

  private void handle(ClientConnection connection) {
    try (connection) {
      try {
        attach(connection.receive(HANDSHAKE_TIMEOUT), connection);
        count("handed-over");
      } catch (MalformedMessageException e) {
        count(RefusalCode.BAD_REQUEST.text());
        connection.send(RefusalCode.BAD_REQUEST.because(String.valueOf(e.getMessage())));
      } catch (RefusedException e) {
        count(e.code().text());
        connection.send(e.answer());
      }
    } catch (IOException | InterruptedException e) {
      count("broken");
      log.debug("a handshake broke off", e);
    } finally {
      handshakes.release();
    }
  }

  private void attach(Message request, ClientConnection connection)
      throws RefusedException, InterruptedException {
    if (!request.type().equals("attach") && !request.type().equals("handover")) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST,
          "this is a node's data port, which does not answer "
              + PeerText.quote(request.type())
              + "; YONDER_SERVER must name the gateway's call port");
    }
    long protocol = request.number("protocol");
    ProtocolVersion.agree(protocol, protocol);
    ClientTable.Claim claim = claim(request);
    Worker worker = claim.worker();
    try {
      worker.hand(keys.set(request, claim.admission()), connection);
    } catch (IOException e) {
      worker.stop();
      throw new RefusedException(
          RefusalCode.GONE, "worker " + worker.pid() + " has gone: " + e.getMessage());
    }
  }

  private ClientTable.Claim claim(Message request) throws RefusedException, InterruptedException {
    String ticket = request.text("ticket");
    long epoch = request.number("epoch");
    if (request.type().equals("handover")) {
      return clients.claimHandover(
          ticket, ClientEpoch.newBuilder().setId(request.text("client")).setEpoch(epoch).build());
    }
    long lane = request.number("lane");
    String secret = request.find("secret").orElse("");
    return request.find("reattach").orElse("0").equals("1")
        ? clients.reclaim(ticket, secret, lane, epoch)
        : clients.claim(ticket, secret, lane, epoch);
  }

  private void count(String outcome) {
    meters.counter("yonder.node.attaches", "outcome", outcome).increment();
  }
}
