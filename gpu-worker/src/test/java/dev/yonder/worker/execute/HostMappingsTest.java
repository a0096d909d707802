package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OUT_OF_MEMORY;
import static dev.yonder.worker.execute.DeviceMemory.GRANULE_BYTES;
import static dev.yonder.worker.execute.TestWorker.longs;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.worker.execute.Dispatcher.Numbers;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The worker reads a mapping that is open to the host, so no frame may leave it without one. */
@Timeout(60)
class HostMappingsTest {
  private static final int ON_HOST = 1;
  private static final int ON_DEVICE = 2;
  private static final long LOCATION_DEVICE = 1;
  private static final long LOCATION_HOST_NUMA = 3;

  @AutoClose private final TestWorker worker = new TestWorker();
  private final long host = worker.range.base();
  private final long device = host + GRANULE_BYTES;
  private final long name = worker.range.hostBase();

  @BeforeEach
  void mapOneOfEach() {
    worker.succeed(Numbers.cuMemCreate, ON_HOST, GRANULE_BYTES, at(LOCATION_HOST_NUMA), 0);
    worker.succeed(Numbers.cuMemCreate, ON_DEVICE, GRANULE_BYTES, at(LOCATION_DEVICE), 0);
    worker.succeed(Numbers.cuMemMap, host, GRANULE_BYTES, 0, ON_HOST, 0);
    worker.succeed(Numbers.cuMemMap, device, GRANULE_BYTES, 0, ON_DEVICE, 0);
  }

  @Test
  void onlyOneWholeMappingOfHostMemoryCanBeOpened() {
    assertBadValue(Numbers.yoOpenMapping, name, GRANULE_BYTES, device);
    assertBadValue(Numbers.yoOpenMapping, name, GRANULE_BYTES, device + GRANULE_BYTES);
    assertBadValue(Numbers.yoOpenMapping, name, 2 * GRANULE_BYTES, host);
    assertBadValue(Numbers.yoOpenMapping, name, 4096, host);
    assertBadValue(Numbers.yoOpenMapping, device, GRANULE_BYTES, host);
    worker.succeed(Numbers.cuMemUnmap, host, GRANULE_BYTES);
  }

  @Test
  void anOpenMappingStaysUntilItIsClosed() {
    worker.succeed(Numbers.yoOpenMapping, name, GRANULE_BYTES, host);

    assertBadValue(Numbers.yoOpenMapping, name + GRANULE_BYTES, GRANULE_BYTES, host);
    assertBadValue(Numbers.cuMemUnmap, host, 2 * GRANULE_BYTES);
    assertBadValue(Numbers.yoUnback, host);
    assertBadValue(Numbers.yoUnpin, name);
    byte[] noAccessForHost = {3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    assertBadValue(Numbers.yoSetAccess, host, GRANULE_BYTES, noAccessForHost);
    worker.succeed(Numbers.yoWaitContext);

    worker.succeed(Numbers.yoCloseMapping, name, GRANULE_BYTES);
    assertBadValue(Numbers.yoCloseMapping, name, GRANULE_BYTES);
    worker.succeed(Numbers.cuMemUnmap, host, GRANULE_BYTES);
  }

  @Test
  void aClientCannotTakeAllOfTheNodesMemory() {
    assertThat(worker.await(Numbers.cuMemCreate, 3, 1L << 46, at(LOCATION_HOST_NUMA), 0))
        .isEqualTo(CUDA_ERROR_OUT_OF_MEMORY);
  }

  /** A CUmemAllocationProp of pinned memory. */
  private static byte[] at(long location) {
    return longs(1, location, 0, 0);
  }

  private void assertBadValue(int call, Object... arguments) {
    assertThat(worker.await(call, arguments)).isEqualTo(CUDA_ERROR_INVALID_VALUE);
  }
}
