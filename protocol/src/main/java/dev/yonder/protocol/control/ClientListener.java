package dev.yonder.protocol.control;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.BindException;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * A TCP listener whose connections can be handed to a worker. The JDK's sockets cannot be: they
 * hide their descriptors. Thread-safe; {@link #accept} belongs on a platform thread.
 */
public final class ClientListener implements AutoCloseable {
  private static final int BACKLOG = 512;
  private static final int KEEPALIVE_IDLE_SECONDS = 30;
  private static final int KEEPALIVE_INTERVAL_SECONDS = 10;

  private final Descriptor socket;
  private final int port;

  private ClientListener(Descriptor socket, int port) {
    this.socket = socket;
    this.port = port;
  }

  /** Listens on the port, or on a free one if it is 0. */
  public static ClientListener open(InetAddress host, int port) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = SocketAddresses.inet(arena, host, port);
      Descriptor socket = Descriptor.socket(SocketAddresses.family(address));
      try {
        return new ClientListener(socket, socket.use(number -> listen(arena, number, address)));
      } catch (IOException e) {
        socket.close();
        throw new BindException(
            "cannot listen on " + host.getHostAddress() + ":" + port + ": " + e.getMessage());
      }
    }
  }

  private static int listen(Arena arena, int socket, MemorySegment address) throws IOException {
    // Accepted connections inherit these. Keep-alive finds a client whose machine has vanished.
    int[][] options = {
      {Libc.SOL_SOCKET, Libc.SO_REUSEADDR, 1},
      {Libc.SOL_SOCKET, Libc.SO_KEEPALIVE, 1},
      {Libc.IPPROTO_TCP, Libc.TCP_NODELAY, 1},
      {Libc.IPPROTO_TCP, Libc.TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS},
      {Libc.IPPROTO_TCP, Libc.TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS},
    };
    for (int[] option : options) {
      long value = arena.allocateFrom(JAVA_INT, option[2]).address();
      Libc.call("setsockopt", socket, option[0], option[1], value, Integer.BYTES);
    }
    Libc.call("bind", socket, address.address(), address.byteSize());
    Libc.call("listen", socket, BACKLOG);
    MemorySegment length = arena.allocateFrom(JAVA_INT, (int) address.byteSize());
    Libc.call("getsockname", socket, address.address(), length.address());
    return SocketAddresses.port(address);
  }

  public int port() {
    return port;
  }

  /** Waits for a connection. Null means that the listener has been closed. */
  public @Nullable ClientConnection accept() throws IOException {
    try {
      int accepted = socket.use(number -> Libc.call("accept4", number, 0, 0, Libc.SOCK_CLOEXEC));
      return new ClientConnection(new Descriptor(accepted));
    } catch (IOException e) {
      if (socket.isClosed()) {
        return null;
      }
      throw e;
    }
  }

  @Override
  public void close() {
    socket.shutDownAndClose();
  }
}
