package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.INVALID_VALUE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DeviceTest {
  @AutoClose private final Cuda cuda = new Cuda();

  @Test
  void theDeviceIsTheOneDescribed() {
    MemorySegment name = cuda.arena.allocate(64);
    cuda.ok("cuDeviceGetName", name, 64, 0);
    assertThat(name.getString(0)).isEqualTo(SimulatedDevice.NAME);
    cuda.ok("cuDeviceGetName", name, 4, 0);
    assertThat(name.getString(0)).isEqualTo(SimulatedDevice.NAME.substring(0, 3));
    assertThat(cuda.get("cuDriverGetVersion")).isEqualTo(SimulatedDevice.CUDA_VERSION);
    assertThat(cuda.get("cuDeviceGetCount")).isOne();
    assertThat(cuda.get("cuDeviceTotalMem_v2", 0)).isEqualTo(SimulatedDevice.MEMORY_BYTES);
    assertThat(cuda.call("cuDeviceGet", name, 1)).isEqualTo(101);
  }

  @Test
  void onlyVersionedNamesExist() {
    assertThat(cuda.simulator.symbols().find("cuMemGetInfo_v2")).isPresent();
    assertThat(cuda.simulator.symbols().find("cuMemGetInfo")).isEmpty();
  }

  @Test
  void callsFailBeforeInitAndAfterClose() {
    try (Simulator fresh = new Simulator()) {
      assertThat(Cuda.call(fresh, "cuDeviceGetCount", cuda.longs(0))).isEqualTo(3);
    }
    cuda.simulator.close();
    assertThat(cuda.call("cuDeviceGetCount", cuda.longs(0))).isEqualTo(4);
  }

  @Test
  void theContextIsCurrentOnlyWhereItWasSet() {
    assertThat(CompletableFuture.supplyAsync(() -> cuda.call("cuCtxSynchronize")).join())
        .isEqualTo(201);
  }

  @Test
  void aNullOutputIsAnInvalidValue() {
    assertThat(cuda.call("cuDeviceGetCount", 0)).isEqualTo(INVALID_VALUE);
    assertThat(cuda.call("cuLaunchKernelEx", 0, 0, 0, 0)).isEqualTo(INVALID_VALUE);
  }

  @Test
  void settingsAreRemembered() {
    cuda.ok("cuCtxSetLimit", 0, 4096);
    cuda.ok("cuCtxSetCacheConfig", 2);
    assertThat(cuda.get("cuCtxGetLimit", 0)).isEqualTo(4096);
    assertThat(cuda.get("cuCtxGetCacheConfig")).isEqualTo(2);
    cuda.ok("cuThreadExchangeStreamCaptureMode", cuda.ints(2));
    assertThat(cuda.get("cuThreadExchangeStreamCaptureMode")).isEqualTo(2);
  }
}
