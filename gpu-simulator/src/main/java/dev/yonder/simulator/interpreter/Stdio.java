package dev.yonder.simulator.interpreter;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.simulator.interpreter.PrintBuffer.Channel;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The C library's formatting and streams, which NVIDIA's driver uses too. A char is a byte. */
@SuppressWarnings("restricted")
final class Stdio {
  private static final int MAX_FIELD_BYTES = 64 << 10;

  // A conversion takes its value from an integer register or a vector one, so both are given.
  private static final MethodHandle SNPRINTF =
      function(
          "snprintf",
          FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, JAVA_DOUBLE),
          Linker.Option.firstVariadicArg(3));
  private static final MethodHandle FWRITE =
      function("fwrite", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
  private static final MethodHandle FFLUSH = function("fflush", FunctionDescriptor.ofVoid(ADDRESS));

  private Stdio() {}

  /** One conversion, such as "%08x", of an integer or of a double's bits. */
  static String format(String conversion, long bits) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment format = arena.allocateFrom(conversion);
      MemorySegment field =
          arena.allocate(Math.min(print(MemorySegment.NULL, format, bits), MAX_FIELD_BYTES) + 1L);
      print(field, format, bits);
      return new String(field.toArray(JAVA_BYTE), 0, (int) field.byteSize() - 1, ISO_8859_1);
    }
  }

  static String format(String conversion, String text) {
    try (Arena arena = Arena.ofConfined()) {
      return format(conversion, arena.allocateFrom(text, ISO_8859_1).address());
    }
  }

  static void write(Channel channel, byte[] bytes) {
    MemorySegment stream =
        symbol(channel == Channel.STDOUT ? "stdout" : "stderr")
            .reinterpret(ADDRESS.byteSize())
            .get(ADDRESS, 0);
    try (Arena arena = Arena.ofConfined()) {
      FWRITE.invokeExact(arena.allocateFrom(JAVA_BYTE, bytes), 1L, (long) bytes.length, stream);
      FFLUSH.invokeExact(stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  private static int print(MemorySegment field, MemorySegment format, long bits) {
    try {
      double real = Double.longBitsToDouble(bits);
      return Math.max(0, (int) SNPRINTF.invokeExact(field, field.byteSize(), format, bits, real));
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  private static MethodHandle function(
      String name, FunctionDescriptor signature, Linker.Option... options) {
    return Linker.nativeLinker().downcallHandle(symbol(name), signature, options);
  }

  private static MemorySegment symbol(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name);
  }
}
