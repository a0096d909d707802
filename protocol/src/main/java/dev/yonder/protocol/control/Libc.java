package dev.yonder.protocol.control;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * The socket calls of 64-bit Linux. Thread-safe, and not meant for a hot path.
 *
 * <p>Every argument of these calls is an integer or a pointer, and travels in a 64-bit register. So
 * one method handle serves them all, which keeps a worker's start short.
 */
@SuppressWarnings("restricted")
final class Libc {
  static final int AF_UNIX = 1;
  static final int AF_INET = 2;
  static final int AF_INET6 = 10;
  static final int SOCK_STREAM = 1;
  static final int SOCK_CLOEXEC = 0x80000;
  static final int SOL_SOCKET = 1;
  static final int SO_REUSEADDR = 2;
  static final int SO_KEEPALIVE = 9;
  static final int IPPROTO_TCP = 6;
  static final int TCP_NODELAY = 1;
  static final int TCP_KEEPIDLE = 4;
  static final int TCP_KEEPINTVL = 5;
  static final int SCM_RIGHTS = 1;
  static final int MSG_NOSIGNAL = 0x4000;
  static final int MSG_CMSG_CLOEXEC = 0x40000000;
  static final int SHUT_RDWR = 2;
  static final short POLLIN = 1;
  static final int ECONNRESET = 104;

  private static final int EINTR = 4;
  private static final int MAX_ARGUMENTS = 5;
  private static final Linker LINKER = Linker.nativeLinker();
  private static final MemoryLayout CALL_STATE = Linker.Option.captureStateLayout();
  private static final long ERRNO_OFFSET =
      CALL_STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));

  // No result exceeds an int: reads and writes are limited to a message's size.
  private static final MethodHandle CALL =
      LINKER.downcallHandle(
          FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
          Linker.Option.captureCallState("errno"));

  /** A call that returned -1. */
  static final class ErrnoException extends IOException {
    private static final long serialVersionUID = 1L;

    final int errno;

    ErrnoException(String function, int errno) {
      super(function + ": " + describe(errno));
      this.errno = errno;
    }
  }

  private Libc() {}

  /** Calls a function, again if a signal interrupts it. Pointers are given as addresses. */
  static int call(String function, long... arguments) throws ErrnoException {
    while (true) {
      try {
        return callOnce(function, arguments);
      } catch (ErrnoException e) {
        if (e.errno != EINTR) {
          throw e;
        }
      }
    }
  }

  /** For calls such as {@code close}, which are never retried and have no useful error. */
  static void release(String function, long... arguments) {
    try {
      callOnce(function, arguments);
    } catch (ErrnoException ignored) {
      // Linux frees a descriptor whatever close returns; shutdown fails only if the peer has gone.
    }
  }

  private static int callOnce(String function, long... arguments) throws ErrnoException {
    long[] all = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    MemorySegment symbol = LINKER.defaultLookup().findOrThrow(function);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(CALL_STATE);
      int result;
      try {
        result = (int) CALL.invokeExact(symbol, state, all[0], all[1], all[2], all[3], all[4]);
      } catch (Throwable e) {
        throw new IllegalStateException("cannot call " + function, e);
      }
      if (result < 0) {
        throw new ErrnoException(function, state.get(JAVA_INT, ERRNO_OFFSET));
      }
      return result;
    }
  }

  private static String describe(int errno) {
    MethodHandle strerror =
        LINKER.downcallHandle(
            LINKER.defaultLookup().findOrThrow("strerror"),
            FunctionDescriptor.of(ADDRESS, JAVA_INT));
    try {
      return ((MemorySegment) strerror.invokeExact(errno)).reinterpret(Long.MAX_VALUE).getString(0);
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call strerror", e);
    }
  }
}
