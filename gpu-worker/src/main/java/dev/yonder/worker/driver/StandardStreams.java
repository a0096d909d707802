package dev.yonder.worker.driver;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/** The files in memory that get what the driver prints for kernels; -1 for none. */
public record StandardStreams(int output, int errors) {
  public static final StandardStreams NONE = new StandardStreams(-1, -1);

  private static final MethodHandle MEMFD_CREATE = Downcalls.libc("memfd_create", "JI");
  private static final MethodHandle FDOPEN = Downcalls.libc("fdopen", "IJ");
  private static final MethodHandle SETBUF = Downcalls.libc("setbuf", "JJ");

  /** Descriptor 2 stays the worker's log: only the C library's {@code stderr} is replaced. */
  public static StandardStreams capture() {
    long stderr = Linker.nativeLinker().defaultLookup().findOrThrow("stderr").address();
    try (Arena arena = Arena.ofConfined()) {
      int errors = (int) (long) MEMFD_CREATE.invokeExact(arena.allocateFrom("errors").address(), 0);
      long stream = (long) FDOPEN.invokeExact(errors, arena.allocateFrom("w").address());
      if (stream != 0) {
        long _ = (long) SETBUF.invokeExact(stream, 0L);
        Native.putLong(stderr, stream);
      }
      return new StandardStreams(Libc.captureStandardOutput(), errors);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }
}
