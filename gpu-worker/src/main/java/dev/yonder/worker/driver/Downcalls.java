package dev.yonder.worker.driver;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/**
 * Links C functions by shape: a letter for each argument, I for 32 bits, J for 64, F for a float.
 */
final class Downcalls {
  /** An IPC handle, passed by value, which has the letter T. */
  private static final MemoryLayout TICKET =
      MemoryLayout.structLayout(MemoryLayout.sequenceLayout(Long.BYTES, JAVA_LONG));

  private Downcalls() {}

  /** A handle whose first argument is the function to call. */
  static MethodHandle returningInt(String shape) {
    return Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, layouts(shape)));
  }

  /** A function of the C library. An int result is in the low half. */
  static MethodHandle libc(String name, String shape) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(JAVA_LONG, layouts(shape)));
  }

  static MemorySegment find(SymbolLookup symbols, String name) {
    MemorySegment function = symbols.find(name).orElse(MemorySegment.NULL);
    if (function.address() == 0) {
      System.err.println("this driver has no " + name);
    }
    return function;
  }

  private static MemoryLayout[] layouts(String shape) {
    return shape
        .chars()
        .<MemoryLayout>mapToObj(
            letter ->
                switch (letter) {
                  case 'T' -> TICKET;
                  case 'J' -> JAVA_LONG;
                  case 'F' -> JAVA_FLOAT;
                  default -> JAVA_INT;
                })
        .toArray(MemoryLayout[]::new);
  }
}
