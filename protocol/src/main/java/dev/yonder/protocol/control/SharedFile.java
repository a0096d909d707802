package dev.yonder.protocol.control;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/**
 * Memory that another process can map, once it has the descriptor. Its size is sealed, so that
 * process cannot make an access fault by shrinking it. A page takes no memory until it is touched.
 */
@SuppressWarnings("restricted")
public record SharedFile(int descriptor) implements AutoCloseable {
  private static final int MFD_CLOEXEC_ALLOW_SEALING = 3;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_SEAL_SEAL_SHRINK_GROW = 7;
  private static final int FALLOC_FL_PUNCH_HOLE_KEEP_SIZE = 3;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED = 1;
  private static final int MAP_FIXED = 0x10;
  private static final MethodHandle MMAP =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("mmap"),
              FunctionDescriptor.of(
                  JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG));

  /** The name only shows in {@code /proc}. */
  public static SharedFile create(String name, long size) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      long text = arena.allocateFrom(name).address();
      SharedFile file = new SharedFile(Libc.call("memfd_create", text, MFD_CLOEXEC_ALLOW_SEALING));
      try {
        Libc.call("ftruncate", file.descriptor, size);
        Libc.call("fcntl", file.descriptor, F_ADD_SEALS, F_SEAL_SEAL_SHRINK_GROW);
        return file;
      } catch (IOException e) {
        file.close();
        throw e;
      }
    }
  }

  /** Maps a part in place of what is at the address, or anywhere if that is 0. Returns where. */
  public long map(long address, long offset, long size) throws IOException {
    int flags = address == 0 ? MAP_SHARED : MAP_SHARED | MAP_FIXED;
    long got;
    try {
      got = (long) MMAP.invokeExact(address, size, PROT_READ_WRITE, flags, descriptor, offset);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
    if (got == -1) {
      throw new IOException("cannot map " + size + " bytes of shared memory");
    }
    return got;
  }

  public static void unmap(long address, long size) {
    Libc.release("munmap", address, size);
  }

  /** Frees a part's pages in every process. They read as zeros from now on. */
  public void discard(long offset, long size) {
    Libc.release("fallocate", descriptor, FALLOC_FL_PUNCH_HOLE_KEEP_SIZE, offset, size);
  }

  /** Mappings stay. */
  @Override
  public void close() {
    Libc.release("close", descriptor);
  }
}
