package dev.yonder.worker.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads what nvcc really makes, since the call graph's format is not documented. */
class GlobalNamesTest {
  private static final String SOURCE =
      """
      __device__ __noinline__ int twice(int x) { return 2 * x; }
      __device__ __noinline__ void* obtain() { return malloc(8); }
      __device__ int (*table[1])(int) = {twice};
      __constant__ int limit;
      #ifdef POINTER
      __device__ void* pointer = table;
      #endif
      extern "C" __global__ void plain(int* x) { *x = table[0](limit); }
      extern "C" __global__ void allocate(void** p) { *p = obtain(); }
      """;

  @TempDir private Path folder;

  @Test
  void inWholeProgramCodeOnlyTheKernelThatAllocatesUsesTheHeap() throws Exception {
    GlobalNames found = compile("-fatbin");

    assertThat(found.names()).containsExactly("limit", "table");
    assertThat(found.takesFunctionAddresses()).isFalse();
    assertThat(found.initialisesAddresses()).isFalse();
    assertThat(found.usesHeap("allocate")).isTrue();
    assertThat(found.usesHeap("plain")).isFalse();
  }

  @Test
  void inSeparatelyCompiledCodeFunctionsHaveAddressesAndAnyKernelMayAllocate() throws Exception {
    GlobalNames found = compile("-cubin", "-rdc=true");

    assertThat(found.takesFunctionAddresses()).isTrue();
    assertThat(found.usesHeap("plain")).isTrue();
  }

  @Test
  void textIsReadToo() throws Exception {
    GlobalNames found = compile("-ptx");

    assertThat(found.names()).containsExactly("limit", "table");
    assertThat(found.usesHeap("allocate")).isTrue();
  }

  @Test
  void aVariableThatStartsAsAnothersAddressIsNoticed() throws Exception {
    assertThat(compile("-cubin", "-DPOINTER").initialisesAddresses()).isTrue();
    assertThat(compile("-ptx", "-DPOINTER").initialisesAddresses()).isTrue();
  }

  private GlobalNames compile(String... options) throws IOException, InterruptedException {
    Path source = Files.writeString(folder.resolve("code.cu"), SOURCE);
    Path image = folder.resolve("image");
    List<String> command = new ArrayList<>(List.of("nvcc", "-arch=sm_90", source.toString()));
    command.addAll(List.of(options));
    command.addAll(List.of("-o", image.toString()));
    Process nvcc;
    try {
      nvcc = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      assertThat(System.getenv("CI")).as("CI must have nvcc").isNull();
      return abort("nvcc is not on PATH");
    }
    byte[] output = nvcc.getInputStream().readAllBytes();
    assertThat(nvcc.waitFor()).as(new String(output, UTF_8)).isZero();
    return GlobalNames.in(MemorySegment.ofArray(Files.readAllBytes(image)), 9);
  }
}
