package dev.yonder.protocol.control;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.ByteOrder;
import java.nio.file.Path;

/**
 * Linux's socket address structures.
 *
 * <pre>
 * sockaddr_un   family:2 path:108
 * sockaddr_in   family:2 port:2 address:4 zero:8
 * sockaddr_in6  family:2 port:2 flow:4 address:16 scope:4
 * </pre>
 */
final class SocketAddresses {
  private static final int PATH_BYTES = 108;
  private static final int INET_BYTES = 16;
  private static final int INET6_BYTES = 28;
  private static final int ALIGNMENT = 4;
  private static final ValueLayout.OfShort PORT = JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN);

  private SocketAddresses() {}

  static MemorySegment unix(Arena arena, Path path) throws IOException {
    byte[] name = path.toString().getBytes(UTF_8);
    if (name.length >= PATH_BYTES) {
      throw new IOException("a socket's path must have under " + PATH_BYTES + " bytes: " + path);
    }
    MemorySegment address = arena.allocate(2 + PATH_BYTES, ALIGNMENT);
    address.set(JAVA_SHORT, 0, (short) Libc.AF_UNIX);
    address.asSlice(2).copyFrom(MemorySegment.ofArray(name));
    return address;
  }

  /** Its path starts with a NUL, and so names no file. */
  static MemorySegment abstractUnix(Arena arena, String name) {
    byte[] bytes = name.getBytes(UTF_8);
    MemorySegment address = arena.allocate(3 + bytes.length, ALIGNMENT);
    address.set(JAVA_SHORT, 0, (short) Libc.AF_UNIX);
    address.asSlice(3).copyFrom(MemorySegment.ofArray(bytes));
    return address;
  }

  static MemorySegment inet(Arena arena, InetAddress host, int port) {
    MemorySegment address;
    if (host instanceof Inet6Address version6) {
      address = arena.allocate(INET6_BYTES, ALIGNMENT);
      address.set(JAVA_SHORT, 0, (short) Libc.AF_INET6);
      address.asSlice(8).copyFrom(MemorySegment.ofArray(host.getAddress()));
      address.set(JAVA_INT, 24, version6.getScopeId());
    } else {
      address = arena.allocate(INET_BYTES, ALIGNMENT);
      address.set(JAVA_SHORT, 0, (short) Libc.AF_INET);
      address.asSlice(4).copyFrom(MemorySegment.ofArray(host.getAddress()));
    }
    address.set(PORT, 2, (short) port);
    return address;
  }

  static int family(MemorySegment address) {
    return address.get(JAVA_SHORT, 0);
  }

  static int port(MemorySegment inetAddress) {
    return Short.toUnsignedInt(inetAddress.get(PORT, 2));
  }
}
