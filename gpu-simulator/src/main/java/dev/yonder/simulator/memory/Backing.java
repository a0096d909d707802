package dev.yonder.simulator.memory;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Zeroed bytes outside the Java heap. They come from calloc or from a file in memory, which, unlike
 * an arena, leave pages untouched until they are used.
 */
@SuppressWarnings("restricted")
public final class Backing implements AutoCloseable {
  private static final int NO_FILE = -1;
  private static final int CLOSE_ON_EXEC = 1;
  private static final int SEEK_END = 2;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED = 1;
  private static final int MAP_FIXED_NOREPLACE = 0x100000;
  private static final int MAX_ARGUMENTS = 6;
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));

  private final Arena arena = Arena.ofShared();
  private final MemorySegment bytes;
  private final int file;

  public Backing(long size) {
    long address = libc("calloc", Math.max(size, 1), 1);
    DriverException.require(address != 0, Result.OUT_OF_MEMORY);
    file = NO_FILE;
    bytes = MemorySegment.ofAddress(address).reinterpret(size, arena, _ -> libc("free", address));
  }

  /** Takes the file over. */
  private Backing(int file, Result otherwise) {
    long size = libc("lseek", file, 0, SEEK_END);
    long address = libc("mmap", 0, size, PROT_READ_WRITE, MAP_SHARED, file, 0);
    if (address == -1) {
      libc("close", file);
      throw new DriverException(otherwise);
    }
    this.file = file;
    bytes =
        MemorySegment.ofAddress(address)
            .reinterpret(
                size,
                arena,
                _ -> {
                  libc("munmap", address, size);
                  libc("close", file);
                });
  }

  static Backing inNewFile(long size) {
    try (Arena names = Arena.ofConfined()) {
      int file = (int) libc("memfd_create", names.allocateFrom("device").address(), CLOSE_ON_EXEC);
      libc("ftruncate", file, size);
      return new Backing(file, Result.OUT_OF_MEMORY);
    }
  }

  /** The bytes behind a descriptor from {@link #export}, which stays the caller's. */
  static Backing imported(int descriptor) {
    return new Backing((int) libc("dup", descriptor), Result.INVALID_VALUE);
  }

  public MemorySegment bytes() {
    return bytes;
  }

  /** Maps the start of the file at an address of the process too. */
  void showAt(long address, long size) {
    long got =
        libc("mmap", address, size, PROT_READ_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0);
    if (got != address && got != -1) {
      hideAt(got, size);
    }
    DriverException.require(got == address, Result.OUT_OF_MEMORY);
  }

  static void hideAt(long address, long size) {
    libc("munmap", address, size);
  }

  /** A new descriptor of the file. */
  int export() {
    int descriptor = (int) libc("dup", file);
    requireValid(descriptor >= 0);
    return descriptor;
  }

  @Override
  public void close() {
    if (arena.scope().isAlive()) {
      arena.close();
    }
  }

  /** On x86-64 a function ignores arguments that it does not take. An int is in the low half. */
  private static long libc(String name, long... arguments) {
    long[] all = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    MemorySegment function = Linker.nativeLinker().defaultLookup().findOrThrow(name);
    try {
      return (long) CALL.invokeExact(function, all[0], all[1], all[2], all[3], all[4], all[5]);
    } catch (Throwable e) {
      throw new LinkageError(name, e);
    }
  }
}
