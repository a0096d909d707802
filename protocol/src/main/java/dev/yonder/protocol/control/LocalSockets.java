package dev.yonder.protocol.control;

import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Connections to another process's abstract Unix socket. */
public final class LocalSockets {
  private static final int SOCK_NONBLOCK = 0x800;

  private LocalSockets() {}

  /**
   * Connects, and leaves a short message with a copy of the file's descriptor. It never waits for
   * the listener, which may be a stranger's.
   *
   * @return the socket's descriptor, which the caller owns
   */
  public static int hand(String name, Message message, SharedFile file) throws IOException {
    int socket =
        Libc.call("socket", Libc.AF_UNIX, Libc.SOCK_STREAM | Libc.SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = SocketAddresses.abstractUnix(arena, name);
      Libc.call("connect", socket, address.address(), address.byteSize());
      SocketMessages.send(socket, message.encode(), file.descriptor());
      return socket;
    } catch (IOException e) {
      Libc.release("close", socket);
      throw e;
    }
  }
}
