package dev.yonder.protocol.control;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/**
 * Bytes sent and received on a blocking socket, with a descriptor beside them if there is one.
 *
 * <pre>
 * msghdr   name:8 nameLength:8 vector:8 vectorLength:8 control:8 controlLength:8 flags:8
 * iovec    base:8 length:8
 * cmsghdr  length:8 level:4 type:4 descriptor:4 ...
 * </pre>
 */
final class SocketMessages {
  static final int NO_DESCRIPTOR = -1;

  private static final int CONTROL_HEADER_BYTES = 16;
  private static final int CONTROL_BYTES = 24;

  private SocketMessages() {}

  /** Sends all the bytes. The descriptor travels with the first of them. */
  static int send(int socket, byte[] bytes, int descriptor) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment data = arena.allocateFrom(JAVA_BYTE, bytes);
      MemorySegment control = MemorySegment.NULL;
      if (descriptor != NO_DESCRIPTOR) {
        control = arena.allocate(CONTROL_BYTES, Long.BYTES);
        control.set(JAVA_LONG, 0, CONTROL_HEADER_BYTES + Integer.BYTES);
        control.set(JAVA_INT, 8, Libc.SOL_SOCKET);
        control.set(JAVA_INT, 12, Libc.SCM_RIGHTS);
        control.set(JAVA_INT, CONTROL_HEADER_BYTES, descriptor);
      }
      int sent = 0;
      while (sent < bytes.length) {
        MemorySegment header = header(arena, data.asSlice(sent), control);
        sent += Libc.call("sendmsg", socket, header.address(), Libc.MSG_NOSIGNAL);
        control = MemorySegment.NULL;
      }
      return sent;
    }
  }

  /** Receives like {@link java.io.InputStream#read(byte[], int, int)}. */
  static int receive(int socket, byte[] bytes, int offset, int length, IntConsumer descriptors)
      throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment data = arena.allocate(length);
      MemorySegment control = arena.allocate(CONTROL_BYTES, Long.BYTES);
      MemorySegment header = header(arena, data, control);
      int count = Libc.call("recvmsg", socket, header.address(), Libc.MSG_CMSG_CLOEXEC);
      if (control.get(JAVA_INT, 8) == Libc.SOL_SOCKET
          && control.get(JAVA_INT, 12) == Libc.SCM_RIGHTS) {
        long end = Math.min(control.get(JAVA_LONG, 0), CONTROL_BYTES);
        for (long at = CONTROL_HEADER_BYTES; at < end; at += Integer.BYTES) {
          descriptors.accept(control.get(JAVA_INT, at));
        }
      }
      MemorySegment.copy(data, JAVA_BYTE, 0, bytes, offset, count);
      return count == 0 ? -1 : count;
    } catch (Libc.ErrnoException e) {
      if (e.errno == Libc.ECONNRESET) {
        return -1;
      }
      throw e;
    }
  }

  private static MemorySegment header(Arena arena, MemorySegment data, MemorySegment control) {
    MemorySegment vector = arena.allocateFrom(JAVA_LONG, data.address(), data.byteSize());
    return arena.allocateFrom(
        JAVA_LONG, 0, 0, vector.address(), 1, control.address(), control.byteSize(), 0);
  }
}
