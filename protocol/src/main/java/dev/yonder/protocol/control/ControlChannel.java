package dev.yonder.protocol.control;

import static dev.yonder.protocol.control.SocketMessages.NO_DESCRIPTOR;

import dev.yonder.protocol.handshake.BlockInput;
import dev.yonder.protocol.handshake.Message;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * The Unix socket between a node and one worker. It carries messages, and clients' connections.
 *
 * <p>Any thread may send or close, and one at a time may receive. Calls block in native code, so
 * they belong on platform threads.
 */
public final class ControlChannel implements AutoCloseable {
  /** A message, and the descriptor that came with it (-1 for none), which the receiver now owns. */
  public record Received(Message message, int descriptor) {}

  private final Descriptor socket;

  ControlChannel(Descriptor socket) {
    this.socket = socket;
  }

  public static ControlChannel connect(Path path) throws IOException {
    Descriptor socket = Descriptor.socket(Libc.AF_UNIX);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = SocketAddresses.unix(arena, path);
      socket.use(number -> Libc.call("connect", number, address.address(), address.byteSize()));
      return new ControlChannel(socket);
    } catch (IOException e) {
      socket.close();
      throw new IOException("cannot reach the control socket " + path + ": " + e.getMessage(), e);
    }
  }

  public synchronized void send(Message message) throws IOException {
    socket.use(number -> SocketMessages.send(number, message.encode(), NO_DESCRIPTOR));
  }

  /** Sends a message with a copy of the connection's descriptor. */
  public synchronized void send(Message message, ClientConnection connection) throws IOException {
    Descriptor passed = connection.descriptor();
    socket.use(number -> passed.use(other -> SocketMessages.send(number, message.encode(), other)));
  }

  /** Waits for the next message. Null means that the peer has gone, or that this end is closed. */
  public @Nullable Received receive() throws IOException {
    Deque<Integer> descriptors = new ArrayDeque<>();
    BlockInput input =
        (bytes, offset, length) ->
            socket.use(
                number -> SocketMessages.receive(number, bytes, offset, length, descriptors::add));
    try {
      Message message = Message.read(BlockInput.stream(input));
      return new Received(message, descriptors.isEmpty() ? NO_DESCRIPTOR : descriptors.remove());
    } catch (EOFException | ClosedChannelException e) {
      return null;
    } finally {
      descriptors.forEach(unclaimed -> Libc.release("close", unclaimed));
    }
  }

  /** Ends the channel, and wakes a thread that is receiving. */
  @Override
  public void close() {
    socket.shutDownAndClose();
  }
}
