package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.TimeUnit;

/**
 * A lane over a connected stream socket, in either blocking mode. The descriptor stays the
 * caller's: closing the lane shuts the socket down, and so is safe while another thread uses it.
 */
public final class SocketLane implements Connection {
  private static final MethodHandle RECV =
      link("recv", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT);
  private static final MethodHandle SEND =
      link("send", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT);
  private static final MethodHandle SENDMSG =
      link("sendmsg", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_INT);
  private static final MethodHandle PPOLL =
      link("ppoll", JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle SHUTDOWN = link("shutdown", JAVA_INT, JAVA_INT, JAVA_INT);
  private static final MethodHandle CLOSE = link("close", JAVA_INT, JAVA_INT);
  private static final MethodHandle SETSOCKOPT =
      link("setsockopt", JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_INT);

  private static final int EINTR = 4;
  private static final int EAGAIN = 11;
  private static final int MSG_DONTWAIT = 0x40;
  private static final int MSG_NOSIGNAL = 0x4000;
  private static final int POLLIN = 1;
  private static final int POLLOUT = 4;
  private static final int SHUT_RDWR = 2;
  private static final int IPPROTO_TCP = 6;
  private static final int TCP_NODELAY = 1;
  private static final int VECTORS = 3;
  private static final long VECTOR_BYTES = 16;
  private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

  private final int descriptor;
  private final Direction reading;
  private final Direction writing;
  private final long message;
  private final long vectors;

  /** What one direction's thread needs for its system calls. */
  private record Direction(MemorySegment errno, long pollDescriptor, long timeout) {
    Direction(Arena arena, int descriptor, int events) {
      this(
          arena.allocate(Linker.Option.captureStateLayout()),
          Native.allocate(arena, 8),
          Native.allocate(arena, 16));
      Native.putInt(pollDescriptor, descriptor);
      Native.putInt(pollDescriptor + 4, events);
    }

    void await(long timeoutNs) {
      Native.putLong(timeout, timeoutNs / SECOND_NS);
      Native.putLong(timeout + 8, timeoutNs % SECOND_NS);
      try {
        int _ = (int) PPOLL.invokeExact(errno, pollDescriptor, 1L, timeout, 0L);
      } catch (Throwable t) {
        throw new AssertionError(t);
      }
    }

    void requireTransientError() {
      int error = errno.get(JAVA_INT, 0);
      if (error != EAGAIN && error != EINTR) {
        throw new LaneClosedException("the connection failed with errno " + error);
      }
    }
  }

  public SocketLane(Arena arena, int descriptor) {
    this.descriptor = descriptor;
    reading = new Direction(arena, descriptor, POLLIN);
    writing = new Direction(arena, descriptor, POLLOUT);
    vectors = Native.allocate(arena, VECTORS * VECTOR_BYTES);
    message = Native.allocate(arena, 56);
    Native.putLong(message + 16, vectors); // msg_iov
    Native.putLong(message + 24, VECTORS); // msg_iovlen
    long enabled = arena.allocateFrom(JAVA_INT, 1).address();
    try {
      // Fails harmlessly on a socket that is not TCP.
      int _ =
          (int)
              SETSOCKOPT.invokeExact(
                  writing.errno, descriptor, IPPROTO_TCP, TCP_NODELAY, enabled, Integer.BYTES);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  @Override
  public int read(long address, int capacity) {
    long count;
    try {
      count =
          (long)
              RECV.invokeExact(reading.errno, descriptor, address, (long) capacity, MSG_DONTWAIT);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
    if (count == 0) {
      throw new LaneClosedException("the connection was closed");
    }
    if (count < 0) {
      reading.requireTransientError();
      return 0;
    }
    return (int) count;
  }

  @Override
  public void awaitReadable(long timeoutNs) {
    reading.await(timeoutNs);
  }

  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    write(0, 0, first, firstLength, second, secondLength);
  }

  /** The same, after a header. */
  void write(
      long header, int headerLength, long first, int firstLength, long second, int secondLength) {
    long sent = 0;
    while (sent < (long) headerLength + firstLength + secondLength) {
      setVector(0, header, headerLength, sent);
      setVector(1, first, firstLength, sent - headerLength);
      setVector(2, second, secondLength, sent - headerLength - firstLength);
      long count;
      try {
        count = (long) SENDMSG.invokeExact(writing.errno, descriptor, message, MSG_NOSIGNAL);
      } catch (Throwable t) {
        throw new AssertionError(t);
      }
      if (count < 0) {
        writing.requireTransientError();
        writing.await(SECOND_NS);
      } else {
        sent += count;
      }
    }
  }

  /** Sends a signal that may as well be dropped if the socket is full of them. Never waits. */
  void offer(long address, int length) {
    long count;
    try {
      count =
          (long)
              SEND.invokeExact(
                  writing.errno, descriptor, address, (long) length, MSG_NOSIGNAL | MSG_DONTWAIT);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
    if (count < 0) {
      writing.requireTransientError();
    }
  }

  private void setVector(int index, long address, int length, long sent) {
    long skipped = Math.clamp(sent, 0, length);
    Native.putLong(vectors + index * VECTOR_BYTES, address + skipped);
    Native.putLong(vectors + index * VECTOR_BYTES + 8, length - skipped);
  }

  @Override
  public void close() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
      int _ = (int) SHUTDOWN.invokeExact(errno, descriptor, SHUT_RDWR);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  /** Closes the descriptor, for a caller that owns it and knows that no thread reads or writes. */
  @Override
  public void release() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
      int _ = (int) CLOSE.invokeExact(errno, descriptor);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  private static MethodHandle link(String name, MemoryLayout result, MemoryLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name),
        FunctionDescriptor.of(result, arguments),
        Linker.Option.captureCallState("errno"));
  }
}
