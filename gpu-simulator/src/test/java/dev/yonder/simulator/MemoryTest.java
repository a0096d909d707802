package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.GRANULE;
import static dev.yonder.simulator.Cuda.INVALID_VALUE;
import static dev.yonder.simulator.SimulatedDevice.MEMORY_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MemoryTest {
  private static final long BASE = 0x2000_0000_0000L;
  private static final long TEBIBYTE = 1L << 40;

  @AutoClose private final Cuda cuda = new Cuda();

  @Test
  void aReservationGetsItsAddressUnlessThatIsTaken() {
    assertThat(cuda.get("cuMemAddressReserve", TEBIBYTE, 0, BASE, 0)).isEqualTo(BASE);
    assertThat(cuda.get("cuMemAddressReserve", GRANULE, 0, BASE, 0)).isNotIn(0L, BASE);
    cuda.back(BASE);
    assertThat(cuda.call("cuMemAddressFree", BASE, TEBIBYTE)).isEqualTo(INVALID_VALUE);
    cuda.ok("cuMemUnmap", BASE, GRANULE);
    cuda.ok("cuMemAddressFree", BASE, TEBIBYTE);
    assertThat(cuda.get("cuMemAddressReserve", GRANULE, 0, BASE, 0)).isEqualTo(BASE);
  }

  @Test
  void releasedMemoryCountsUntilItIsUnmapped() {
    long address = cuda.allocate(1);
    assertThat(cuda.get("cuMemGetInfo_v2", 0)).isEqualTo(MEMORY_BYTES - GRANULE);
    assertThat(cuda.call("cuMemCreate", cuda.longs(0), MEMORY_BYTES, cuda.deviceProperties(), 0))
        .isEqualTo(2);
    cuda.ok("cuMemUnmap", address, GRANULE);
    cuda.get("cuMemCreate", MEMORY_BYTES, cuda.deviceProperties(), 0);
    assertThat(cuda.get("cuMemGetInfo_v2", 0)).isZero();
  }

  @Test
  void aMappingNeedsAFreeReservedRangeAndThenAccess() {
    long handle = cuda.get("cuMemCreate", GRANULE, cuda.deviceProperties(), 0);
    assertThat(cuda.call("cuMemMap", BASE, GRANULE, 0, handle, 0)).isEqualTo(INVALID_VALUE);
    cuda.get("cuMemAddressReserve", TEBIBYTE, 0, BASE, 0);
    cuda.ok("cuMemMap", BASE, GRANULE, 0, handle, 0);
    assertThat(cuda.call("cuMemMap", BASE, GRANULE, 0, handle, 0)).isEqualTo(INVALID_VALUE);
    assertThat(cuda.call("cuMemsetD8Async", BASE, 0, 1, 0)).isEqualTo(INVALID_VALUE);
    assertThat(cuda.call("cuMemUnmap", BASE, 2 * GRANULE)).isEqualTo(INVALID_VALUE);
  }

  @Test
  void fillsAndCopiesCrossMappings() {
    long from = cuda.allocate(2 * GRANULE) + GRANULE - 8;
    long to = cuda.allocate(2 * GRANULE) + GRANULE - 3;
    cuda.ok("cuMemsetD32Async", from, 0x04030201, 3, 0);
    cuda.ok("cuMemsetD16Async", from + 2, 0x0605, 1, 0);
    cuda.ok("cuMemsetD8Async", from + 11, -1, 2, 0);
    cuda.ok("cuMemcpyDtoDAsync_v2", to, from, 14, 0);
    MemorySegment host = cuda.arena.allocate(14);
    cuda.ok("cuMemcpyAsync", host, to, 14, 0);
    assertThat(host.toArray(JAVA_BYTE)).containsExactly(1, 2, 5, 6, 1, 2, 3, 4, 1, 2, 3, -1, -1, 0);
  }

  @Test
  void aCopyPastTheEndFailsAtTheCall() {
    long address = cuda.allocate(GRANULE);
    assertThat(cuda.call("cuMemcpyAsync", address + GRANULE - 4, cuda.longs(0), 8, 0))
        .isEqualTo(INVALID_VALUE);
    assertThat(cuda.call("cuMemcpyAsync", cuda.longs(0), address + GRANULE, 8, 0))
        .isEqualTo(INVALID_VALUE);
    cuda.ok("cuCtxSynchronize");
  }

  @Test
  void hostMemoryIsRegisteredOnce() {
    MemorySegment host = cuda.pinned(64);
    assertThat(cuda.call("cuMemHostRegister_v2", host.asSlice(32), 8, 0)).isEqualTo(712);
    cuda.ok("cuMemHostUnregister", host);
    assertThat(cuda.call("cuMemHostUnregister", host)).isEqualTo(713);
  }
}
