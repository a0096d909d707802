package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/** Sockets that are joined to each other. */
final class SocketPairs {
  private static final int AF_UNIX = 1;
  private static final int SOCK_STREAM = 1;
  private static final int SOCK_NONBLOCK = 0x800;
  private static final MethodHandle SOCKET_PAIR =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("socketpair"),
              FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT, ADDRESS));

  private SocketPairs() {}

  static SocketLane[] open(boolean blocking) throws Throwable {
    MemorySegment pair = Arena.ofAuto().allocate(JAVA_INT, 2);
    int type = SOCK_STREAM | (blocking ? 0 : SOCK_NONBLOCK);
    assertThat((int) SOCKET_PAIR.invokeExact(AF_UNIX, type, 0, pair)).isZero();
    return Arrays.stream(pair.toArray(JAVA_INT))
        .mapToObj(descriptor -> new SocketLane(Arena.ofAuto(), descriptor))
        .toArray(SocketLane[]::new);
  }
}
