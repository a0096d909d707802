package dev.yonder.worker.driver;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/** The files in memory that get what the driver prints for kernels; -1 for none. */
public record StandardStreams(int output, int errors) {
  public static final StandardStreams NONE = new StandardStreams(-1, -1);

  private static final MethodHandle MEMFD_CREATE = Downcalls.libc("memfd_create", "JI");
  private static final MethodHandle DUP2 = Downcalls.libc("dup2", "II");
  private static final MethodHandle FDOPEN = Downcalls.libc("fdopen", "IJ");
  private static final MethodHandle SETBUF = Downcalls.libc("setbuf", "JJ");
  private static final MethodHandle FFLUSH = Downcalls.libc("fflush", "J");
  private static final MethodHandle PREAD = Downcalls.libc("pread", "IJJJ");
  private static final MethodHandle FALLOCATE = Downcalls.libc("fallocate", "IIJJ");
  private static final long STDOUT = Native.getLong(variable("stdout"));
  private static final int FALLOC_FL_PUNCH_HOLE_KEEP_SIZE = 3;

  /** Descriptor 2 stays the worker's log: only the C library's {@code stderr} is replaced. */
  public static StandardStreams capture() {
    try (Arena arena = Arena.ofConfined()) {
      int output = (int) (long) MEMFD_CREATE.invokeExact(arena.allocateFrom("output").address(), 0);
      long _ = (long) DUP2.invokeExact(output, 1);

      int errors = (int) (long) MEMFD_CREATE.invokeExact(arena.allocateFrom("errors").address(), 0);
      long stream = (long) FDOPEN.invokeExact(errors, arena.allocateFrom("w").address());
      if (stream != 0) {
        long _ = (long) SETBUF.invokeExact(stream, 0L);
        Native.putLong(variable("stderr"), stream);
      }
      return new StandardStreams(output, errors);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  /** Reads one of the files from an offset, and frees its pages up to what was read. */
  public static int take(int file, long offset, long buffer, long capacity) {
    try {
      long _ = (long) FFLUSH.invokeExact(STDOUT);
      long count = (long) PREAD.invokeExact(file, buffer, capacity, offset);
      if (count > 0) {
        long _ =
            (long) FALLOCATE.invokeExact(file, FALLOC_FL_PUNCH_HOLE_KEEP_SIZE, 0L, offset + count);
      }
      return (int) Math.max(0, count);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  private static long variable(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name).address();
  }
}
