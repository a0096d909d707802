package dev.yonder.protocol.control;

import static dev.yonder.protocol.control.SocketMessages.NO_DESCRIPTOR;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.yonder.protocol.handshake.BlockInput;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.SocketTimeoutException;
import java.time.Duration;

/** A client's blocking TCP connection, until a worker takes it. For one platform thread. */
public final class ClientConnection implements AutoCloseable {
  private final Descriptor socket;

  ClientConnection(Descriptor socket) {
    this.socket = socket;
  }

  /** Reads one message. The time-out covers all of it, however slowly its bytes come. */
  public Message receive(Duration timeout) throws IOException {
    long deadlineNs = System.nanoTime() + timeout.toNanos();
    BlockInput input =
        (bytes, offset, length) ->
            socket.use(
                number -> {
                  awaitBytes(number, deadlineNs);
                  return SocketMessages.receive(number, bytes, offset, length, none -> {});
                });
    return Message.read(BlockInput.stream(input));
  }

  public void send(Message message) throws IOException {
    socket.use(number -> SocketMessages.send(number, message.encode(), NO_DESCRIPTOR));
  }

  /** Closes this process's copy only: a worker that was handed the connection keeps it. */
  @Override
  public void close() {
    socket.close();
  }

  Descriptor descriptor() {
    return socket;
  }

  private static void awaitBytes(int socket, long deadlineNs) throws IOException {
    long leftMs = Duration.ofNanos(deadlineNs - System.nanoTime()).toMillis();
    try (Arena arena = Arena.ofConfined()) {
      // pollfd: descriptor:4 events:2 returnedEvents:2
      MemorySegment poll = arena.allocate(8, Integer.BYTES);
      poll.set(JAVA_INT, 0, socket);
      poll.set(JAVA_SHORT, 4, Libc.POLLIN);
      if (Libc.call("poll", poll.address(), 1, Math.clamp(leftMs, 0, Integer.MAX_VALUE)) == 0) {
        throw new SocketTimeoutException("no whole message came in time");
      }
    }
  }
}
