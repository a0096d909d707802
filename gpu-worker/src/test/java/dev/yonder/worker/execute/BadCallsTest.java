package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_HANDLE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.execute.TestWorker.GRANULE_BYTES;
import static dev.yonder.worker.execute.TestWorker.longs;
import static dev.yonder.worker.execute.TestWorker.oneThreadOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A well-formed frame with a bad handle, address or length fails its own call and no other. */
class BadCallsTest {
  private static final int MODULE = 1;
  private static final int FUNCTION = 2;
  private static final int EVENT = 3;
  private static final int FRESH = 4;
  private static final int PAGE_BYTES = 4096;
  private static final byte[] NONE = {};

  private final TestWorker worker = new TestWorker();
  private final long device = worker.range.base();
  private final long pinned = worker.range.hostBase();

  @BeforeEach
  void makeObjects() {
    worker.succeed(Numbers.yoBack, device, GRANULE_BYTES);
    worker.succeed(Numbers.yoPin, pinned, PAGE_BYTES);
    worker.succeed(Numbers.cuEventCreate, EVENT, 0);
    worker.loadStoreKernel(MODULE, FUNCTION);
  }

  @AfterEach
  void theStreamStillWorks() throws InterruptedException {
    try (worker) {
      worker.post(Numbers.yoUpload, device, 0, longs(42));
      assertThat(worker.download(device, 8)).isEqualTo(longs(42));
    }
  }

  @Test
  void aHandleThatIsUnknownOrOfAnotherKind() {
    for (int handle : new int[] {FRESH, -1, Integer.MAX_VALUE, MODULE}) {
      assertBadHandle(Numbers.yoWaitStream, handle, 0);
      assertBadHandle(Numbers.yoWaitEvent, handle, 0);
      assertBadHandle(Numbers.cuEventDestroy_v2, handle);
      assertBadHandle(Numbers.yoLaunch, 0, oneThreadOf(handle), NONE, longs(device, 1));
    }
    worker.succeed(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), NONE, longs(device + 8, 7));
    assertThat(worker.download(device + 8, 8)).isEqualTo(longs(7));
  }

  @Test
  void aHandleThatEndedByItselfOrWithItsOwner() {
    worker.succeed(Numbers.cuEventDestroy_v2, EVENT);
    worker.succeed(Numbers.cuModuleUnload, MODULE);
    assertBadHandle(Numbers.cuEventDestroy_v2, EVENT);
    assertBadHandle(Numbers.yoDescribeFunction, FUNCTION);
  }

  @Test
  void anAddressOfTheWorkersOwnMemory() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment memory = arena.allocate(PAGE_BYTES, PAGE_BYTES).fill((byte) 9);
      long own = memory.address();
      assertBadValue(Numbers.yoUpload, own, 0, longs(1));
      assertBadValue(Numbers.yoDownload, own, 8, 0);
      assertBadValue(Numbers.cuMemcpyAsync, own, device, 8, 0);
      assertBadValue(Numbers.cuMemcpyAsync, device, own, 8, 0);
      assertBadValue(Numbers.cuMemsetD8Async, own, 1, 8, 0);
      assertBadValue(Numbers.yoHostWrite, own, longs(1));
      assertBadValue(Numbers.yoPatch, 1, longs(own, -1, 1, 1, 1, 1, 1, 1, 1, 1));
      assertBadValue(Numbers.yoDeliver, own, 8, 0);
      assertBadValue(Numbers.yoFetch, own, 8, 0);
      assertBadValue(Numbers.yoPin, own, PAGE_BYTES);
      assertBadValue(Numbers.yoUnpin, own);
      worker.succeed(Numbers.yoWaitContext);
      assertThat(memory.toArray(ValueLayout.JAVA_BYTE)).containsOnly(9);
    }
  }

  @Test
  void aRangeThatRunsPastItsMemoryOrWrapsAround() {
    long last = device + GRANULE_BYTES - 8;
    worker.succeed(Numbers.yoUpload, last, 0, new byte[8]);
    assertBadValue(Numbers.yoUpload, last, 0, new byte[9]);
    assertBadValue(Numbers.yoDownload, last, 9, 0);
    assertBadValue(Numbers.cuMemsetD32Async, last, 0, 3, 0);
    assertBadValue(Numbers.yoHostWrite, pinned + PAGE_BYTES - 8, new byte[9]);
    assertBadValue(Numbers.cuMemsetD32Async, device, 0, (1L << 62) + 1, 0);
    for (long size : new long[] {-1, Long.MAX_VALUE, Long.MIN_VALUE}) {
      assertBadValue(Numbers.yoDownload, device, size, 0);
      assertBadValue(Numbers.yoDeliver, pinned, size, 0);
      assertBadValue(Numbers.yoFetch, pinned, size, 0);
      assertBadValue(Numbers.cuMemcpyAsync, device, pinned, size, 0);
    }
  }

  @Test
  void memoryOutsideItsPartOrOnTopOfOther() {
    assertBadValue(Numbers.yoBack, device, GRANULE_BYTES);
    assertBadValue(Numbers.yoBack, device - GRANULE_BYTES, GRANULE_BYTES);
    assertBadValue(Numbers.yoBack, pinned, GRANULE_BYTES);
    assertBadValue(Numbers.yoUnback, device + GRANULE_BYTES);
    assertBadValue(Numbers.yoPin, pinned, PAGE_BYTES);
    assertBadValue(Numbers.yoPin, pinned + PAGE_BYTES + 1, PAGE_BYTES);
    assertBadValue(Numbers.yoPin, device, PAGE_BYTES);
  }

  @Test
  void memoryThatWasFreed() {
    long second = device + GRANULE_BYTES;
    worker.succeed(Numbers.yoBack, second, GRANULE_BYTES);
    worker.succeed(Numbers.yoUnback, second);
    worker.succeed(Numbers.yoUnpin, pinned);
    assertBadValue(Numbers.yoUpload, second, 0, longs(1));
    assertBadValue(Numbers.yoHostWrite, pinned, longs(1));
  }

  @Test
  void aLaunchOrAnImageOfTheWrongLength() {
    assertBadValue(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), NONE, longs(device));
    assertBadValue(Numbers.yoLaunch, 0, new byte[8], NONE, longs(device, 1));
    assertBadValue(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), new byte[8], longs(device, 1));
    assertBadValue(Numbers.yoLoadModule, FRESH, NONE, NONE);
    assertBadValue(Numbers.yoStageImage, 1L << 40, 0, longs(1));
    assertBadValue(Numbers.yoStageImage, 4, 0, longs(1));
  }

  @Test
  void aPostedFailureNamesItsFrameAndCall() {
    long frame = worker.post(Numbers.cuEventDestroy_v2, FRESH);
    assertThat(worker.expect(Notice.FAILURE, frame).value())
        .isEqualTo((long) Numbers.cuEventDestroy_v2 << 32 | CUDA_ERROR_INVALID_HANDLE);
  }

  private void assertBadHandle(int call, Object... arguments) {
    assertThat(worker.await(call, arguments)).isEqualTo(CUDA_ERROR_INVALID_HANDLE);
  }

  private void assertBadValue(int call, Object... arguments) {
    assertThat(worker.await(call, arguments)).isEqualTo(CUDA_ERROR_INVALID_VALUE);
  }
}
