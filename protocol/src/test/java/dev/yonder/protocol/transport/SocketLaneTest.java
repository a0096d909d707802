package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass(name = "blocking: {0}")
@ValueSource(booleans = {true, false})
class SocketLaneTest extends LaneContract {
  private static final int AF_UNIX = 1;
  private static final int SOCK_STREAM = 1;
  private static final int SOCK_NONBLOCK = 0x800;

  private final boolean blocking;
  private int[] descriptors = {};

  SocketLaneTest(boolean blocking) {
    this.blocking = blocking;
  }

  @Override
  Ends connect(Arena arena) throws Throwable {
    MemorySegment pair = arena.allocate(JAVA_INT, 2);
    int type = SOCK_STREAM | (blocking ? 0 : SOCK_NONBLOCK);
    MethodHandle socketPair = libc("socketpair", JAVA_INT, JAVA_INT, JAVA_INT, ADDRESS);
    assertThat((int) socketPair.invokeExact(AF_UNIX, type, 0, pair)).isZero();
    descriptors = pair.toArray(JAVA_INT);
    return new Ends(new SocketLane(arena, descriptors[0]), new SocketLane(arena, descriptors[1]));
  }

  @Override
  void release() throws Throwable {
    for (int descriptor : descriptors) {
      assertThat((int) libc("close", JAVA_INT).invokeExact(descriptor))
          .as("a lane leaves its descriptor open")
          .isZero();
    }
  }

  private static MethodHandle libc(String name, MemoryLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(JAVA_INT, arguments));
  }
}
