package dev.yonder.simulator.memory;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Zeroed bytes outside the Java heap. They come from calloc, which, unlike an arena, leaves pages
 * untouched until they are used.
 */
@SuppressWarnings("restricted")
public final class Backing implements AutoCloseable {
  private static final MethodHandle CALLOC =
      link("calloc", FunctionDescriptor.of(ADDRESS, JAVA_LONG, JAVA_LONG));
  private static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(ADDRESS));

  private final Arena arena = Arena.ofShared();
  private final MemorySegment bytes;

  public Backing(long size) {
    MemorySegment allocated = calloc(Math.max(size, 1));
    DriverException.require(allocated.address() != 0, Result.OUT_OF_MEMORY);
    bytes = allocated.reinterpret(size, arena, Backing::free);
  }

  public MemorySegment bytes() {
    return bytes;
  }

  @Override
  public void close() {
    arena.close();
  }

  private static MethodHandle link(String name, FunctionDescriptor descriptor) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), descriptor);
  }

  private static MemorySegment calloc(long size) {
    try {
      return (MemorySegment) CALLOC.invokeExact(size, 1L);
    } catch (Throwable e) {
      throw new LinkageError("calloc", e);
    }
  }

  private static void free(MemorySegment bytes) {
    try {
      FREE.invokeExact(bytes);
    } catch (Throwable e) {
      throw new LinkageError("free", e);
    }
  }
}
