package dev.yonder.simulator;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImagesTest {
  private static final String ZSTD = "-arch=compute_75 -fatbin --compress-mode=size";

  @AutoClose private final Cuda cuda = new Cuda();

  @ParameterizedTest
  @CsvSource({
    ZSTD + ", 0x8000",
    "-arch=compute_75 -fatbin --compress-mode=speed, 0x2000",
    "-arch=compute_75 -fatbin --compress-mode=none, 0"
  })
  void aWrappedFatBinaryRunsHoweverItIsCompressed(String options, long compression) {
    MemorySegment binary = cuda.image(Nvcc.bytes("small.cu", options));
    assertThat(binary.get(JAVA_LONG, 56) & 0xA000).isEqualTo(compression);
    MemorySegment wrapper = cuda.longs(0x1_4662_43B1L, binary, 0);
    long library = cuda.get("cuLibraryLoadData", wrapper, 0, 0, 0, 0, 0, 0);
    assertSquares(cuda.get("cuLibraryGetKernel", library, cuda.text("squares")));
  }

  @Test
  void ptxIsFoundBesideMachineCode() {
    long module = cuda.module(cuda.image(Nvcc.bytes("small.cu", "-arch=sm_75 -fatbin")));
    assertSquares(cuda.function(module, "squares"));
  }

  @ParameterizedTest
  @CsvSource({
    "-arch=sm_75 -cubin, 209, machine code (a cubin)",
    "-arch=compute_75 -code=sm_75 -fatbin, 209, machine code for sm_75",
    "-arch=compute_90 -fatbin, 209, PTX for compute_90",
    "-arch=compute_90 -ptx, 218, targets sm_90",
    "-arch=compute_75 -ptx -DALLOCATES, 801, malloc"
  })
  void whatCannotRunIsRefusedByName(String options, int result, String name) {
    assertThat(load(cuda.image(Nvcc.bytes("small.cu", options)))).isEqualTo(result);
    assertThat(cuda.diagnostics).singleElement().asString().contains(name);
  }

  @ParameterizedTest
  @CsvSource({"20, 8", "20, 1000000", "24, 1000000", "32, 1000000", "72, -1", "96, 0"})
  void aDamagedFatBinaryIsAnInvalidImage(long offset, int value) {
    MemorySegment binary = cuda.image(Nvcc.bytes("small.cu", ZSTD));
    binary.set(JAVA_INT, offset, value);
    assertThat(load(binary)).isEqualTo(200);
    assertThat(cuda.diagnostics).singleElement().asString().contains("damaged");
  }

  private int load(MemorySegment image) {
    return cuda.call("cuModuleLoadDataEx", cuda.longs(0), image, 0, 0, 0);
  }

  private void assertSquares(long function) {
    long out = cuda.allocate(16);
    cuda.launch(function, 1, 4, 0, out);
    assertThat(cuda.downloadInts(out, 4)).containsExactly(0, 1, 4, 9);
  }
}
