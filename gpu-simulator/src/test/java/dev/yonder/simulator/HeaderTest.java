package dev.yonder.simulator;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The simulator against NVIDIA's own cuda.h. */
@SuppressWarnings("restricted")
class HeaderTest {
  @AutoClose private final Cuda cuda = new Cuda();

  @Test
  void aCallerBuiltWithTheHeaderAgreesOnStructsAndSignatures() throws Throwable {
    Path library = Nvcc.build("caller.cpp", "-shared -cudart=none -Xcompiler=-fPIC");
    Linker linker = Linker.nativeLinker();
    MethodHandle exercise =
        linker.downcallHandle(
            SymbolLookup.libraryLookup(library, cuda.arena).findOrThrow("exercise"),
            FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS));
    MemorySegment finder =
        linker.upcallStub(
            MethodHandles.lookup()
                .bind(this, "find", MethodType.methodType(long.class, long.class)),
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG),
            cuda.arena);
    MemorySegment ptx = cuda.image(Nvcc.bytes("small.cu", "-arch=compute_75 -ptx"));
    assertThat((int) exercise.invokeExact(finder, ptx))
        .as("the line of caller.cpp that failed; %s", cuda.diagnostics)
        .isZero();
  }

  @Test
  void everyResultHasItsNameAndADescription() {
    String header = new String(Nvcc.bytes("caller.cpp", "-E"), StandardCharsets.UTF_8);
    List<MatchResult> results =
        Pattern.compile("(CUDA_SUCCESS|CUDA_ERROR_\\w+) *= *(\\d+)")
            .matcher(header)
            .results()
            .toList();
    assertThat(results).hasSizeGreaterThan(90);
    MemorySegment out = cuda.longs(0);
    for (MatchResult result : results) {
      cuda.ok("cuGetErrorName", Integer.parseInt(result.group(2)), out);
      assertThat(Cuda.textAt(out.get(JAVA_LONG, 0))).isEqualTo(result.group(1));
      cuda.ok("cuGetErrorString", Integer.parseInt(result.group(2)), out);
      assertThat(Cuda.textAt(out.get(JAVA_LONG, 0))).isNotBlank();
    }
  }

  long find(long name) {
    return cuda.simulator.symbols().find(Cuda.textAt(name)).orElse(MemorySegment.NULL).address();
  }
}
