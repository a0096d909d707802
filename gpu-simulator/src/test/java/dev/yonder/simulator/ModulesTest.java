package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.HEADER;
import static dev.yonder.simulator.Cuda.INVALID_HANDLE;
import static dev.yonder.simulator.Cuda.INVALID_VALUE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModulesTest {
  private static final String STORE =
      """
      .global .u32 bias = 100;
      .entry k(.param .u8 value, .param .u64 out) .maxntid 256, 2 {
        .reg .b32 %r<2>; .reg .b64 to;
        .shared .align 4 .b8 tile[1024];
        ld.param.u8 %r0, [value]; ld.param.u64 to, [out]; ld.global.u32 %r1, [bias];
        add.u32 %r0, %r0, %r1; st.shared.u32 [tile], %r0; st.global.u32 [to], %r0;
      }
      """;

  @AutoClose private final Cuda cuda = new Cuda();

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          .entry k() { .reg .b32 r; tex.1d.v4.f32.s32 {r,r,r,r}, [r, {r}]; } => 801 => tex.1d.v4.f32.s32
          .entry k() { .reg .b32 r; add.f16x2 r, r, r; }       => 801 => add.f16x2
          .entry k() { .reg .b32 r; max.relu.s32 r, r, r; }    => 801 => max.relu.s32
          .entry k() { .reg .b32 r; mov.u32 r, %envreg3; }     => 801 => %envreg3
          .extern .func malloc(); .entry k() { call malloc; }  => 801 => malloc
          .global .samplerref s;                               => 801 => .samplerref
          .global .attribute(.unified(1, 2)) .u32 m;           => 801 => unified
          .entry k() { .reg .b32 r; add.s32 r, r; }            => 218 => too few operands
          .entry k() { .reg .b32 r; not.b32 r, r, r; }         => 218 => too many operands
          .entry k() { bra nowhere; }                          => 218 => no label nowhere
          .entry k() { .shared .b8 s[50000]; st.u8 [s], 0; }   => 218 => static shared memory
          .global .u8 g[1] = {1, 2};                           => 218 => cannot hold
          .entry k() { ret;                                    => 218 => found the end
          ?                                                    => 218 => U+003F
          """)
  void aRefusalNamesItsCauseInTheLogAndTheDiagnostics(String ptx, int result, String cause) {
    MemorySegment log = cuda.arena.allocate(200);
    MemorySegment values = cuda.longs(log, 200);
    MemorySegment image = cuda.text(HEADER + ptx);
    assertThat(cuda.call("cuModuleLoadDataEx", cuda.longs(0), image, 2, cuda.ints(5, 6), values))
        .isEqualTo(result);
    assertThat(log.getString(0)).contains("line 4", cause).hasSize((int) values.get(JAVA_LONG, 8));
    assertThat(cuda.diagnostics).containsExactly("cuModuleLoadDataEx: " + log.getString(0));
    assertThat(cuda.get("cuMemGetInfo_v2", 0)).isEqualTo(SimulatedDevice.MEMORY_BYTES);
  }

  @Test
  void ptxCutShortAnywhereIsInvalid() {
    for (int length = STORE.indexOf(".entry") + 6; length < STORE.lastIndexOf('}'); length++) {
      MemorySegment image = cuda.text(HEADER + STORE.substring(0, length));
      assertThat(cuda.call("cuModuleLoadDataEx", cuda.longs(0), image, 0, 0, 0)).isIn(218, 801);
    }
  }

  @Test
  void argumentsAreCopiedAtTheCall() {
    long kernel = cuda.kernel(STORE);
    long out = cuda.allocate(8);
    MemorySegment value = cuda.longs(1);
    MemorySegment packed = cuda.longs(2, out + 4);
    Semaphore gate = cuda.hold(0);
    cuda.launch(kernel, 1, 1, 0, value, out);
    MemorySegment extra = cuda.longs(1, packed, 2, cuda.longs(16), 0);
    cuda.ok("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, extra);
    value.fill((byte) 0);
    packed.fill((byte) 0);
    gate.release();
    assertThat(cuda.downloadInts(out, 2)).containsExactly(101, 102);
  }

  @ParameterizedTest
  @CsvSource({
    "0, 1, 1, 1, 0",
    "1, 65536, 1, 1, 0",
    "1, 1, 0, 1, 0",
    "1, 1, 513, 1, 0",
    "1, 1, 1, 65, 0",
    "1, 1, 1, 1, 48129",
    "-1, 1, 1, 1, 0"
  })
  void aBadShapeIsAnInvalidValueAndNotSticky(int gridX, int gridY, int x, int z, int shared) {
    long kernel = cuda.kernel(STORE);
    MemorySegment arguments = cuda.parameters(0, 0);
    assertThat(
            cuda.call("cuLaunchKernel", kernel, gridX, gridY, 1, x, 1, z, shared, 0, arguments, 0))
        .isEqualTo(INVALID_VALUE);
    cuda.ok("cuCtxSynchronize");
  }

  @Test
  void aKernelDescribesItself() {
    long library = cuda.get("cuLibraryLoadData", cuda.text(HEADER + STORE), 0, 0, 0, 0, 0, 0);
    long kernel = cuda.get("cuLibraryGetKernel", library, cuda.text("k"));
    long function = cuda.get("cuKernelGetFunction", kernel);
    MemorySegment info = cuda.longs(0, 0);
    cuda.ok("cuKernelGetParamInfo", kernel, 1, info, info.asSlice(8));
    assertThat(info.toArray(JAVA_LONG)).containsExactly(8, 8);
    assertThat(cuda.call("cuFuncGetParamInfo", function, 2, info, info)).isEqualTo(INVALID_VALUE);
    assertThat(cuda.call("cuKernelGetName", info, function)).isEqualTo(INVALID_HANDLE);
    assertThat(Cuda.textAt(cuda.get("cuKernelGetName", kernel))).isEqualTo("k");
    assertThat(cuda.get("cuKernelGetAttribute", 0, kernel, 0)).isEqualTo(512);
    assertThat(cuda.get("cuFuncGetAttribute", 1, function)).isEqualTo(1024);
    assertThat(cuda.function(cuda.get("cuLibraryGetModule", library), "k")).isEqualTo(function);
    assertThat(cuda.call("cuLibraryGetKernel", info, library, cuda.text("other"))).isEqualTo(500);
  }

  @Test
  void aModuleListsItsKernelsButNotItsDeviceFunctions() {
    long module = cuda.module(cuda.text(HEADER + ".entry a() {} .func f() {} .entry b() {}"));
    MemorySegment functions = cuda.longs(0, 0);
    assertThat(cuda.get("cuModuleGetFunctionCount", module)).isEqualTo(2);
    cuda.ok("cuModuleEnumerateFunctions", functions, 2, module);
    assertThat(functions.toArray(JAVA_LONG))
        .containsExactly(cuda.function(module, "a"), cuda.function(module, "b"));
  }

  @Test
  void occupancyFollowsThreadsAndSharedMemory() {
    long kernel = cuda.kernel(STORE);
    String blocks = "cuOccupancyMaxActiveBlocksPerMultiprocessor";
    assertThat(cuda.get(blocks, kernel, 200, 0)).isEqualTo(4);
    assertThat(cuda.get(blocks, kernel, 32, 20_000)).isEqualTo(3);
    assertThat(cuda.get(blocks, kernel, 32, 60_000)).isZero();
    cuda.ok("cuFuncSetAttribute", kernel, 8, 60_000);
    assertThat(cuda.get(blocks + "WithFlags", kernel, 32, 60_000, 0)).isOne();
    assertThat(cuda.get("cuOccupancyAvailableDynamicSMemPerBlock", kernel, 2, 32))
        .isEqualTo(31_744);
  }

  @Test
  void queuedWorkOutlivesItsModule() {
    long module = cuda.module(cuda.text(HEADER + STORE));
    long kernel = cuda.function(module, "k");
    long out = cuda.allocate(4);
    Semaphore gate = cuda.hold(0);
    cuda.launch(kernel, 1, 1, 0, 7, out);
    cuda.ok("cuModuleUnload", module);
    gate.release();
    assertThat(cuda.downloadInts(out, 1)).containsExactly(107);
    assertThat(cuda.call("cuFuncGetName", cuda.longs(0), kernel)).isEqualTo(INVALID_HANDLE);
  }
}
