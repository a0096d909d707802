package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OUT_OF_MEMORY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;

/**
 * The pinned buffers that pageable memory passes through, made as they are needed. One is busy
 * while {@link Transfers} has it. For the executing thread.
 */
final class StagingBuffers {
  private static final int BUFFER_BYTES = 1 << 20;
  private static final int MOST_BUSY = 16;
  private static final int REGISTER_MAPPED = 2;

  private final Driver driver;
  private final Transfers transfers;
  private final Waits waits;
  private final NoticeWriter notices;
  private final long[] addresses = new long[Transfers.BUFFERS];
  private final boolean[] lent = new boolean[Transfers.BUFFERS];
  private int lastLent = -1;

  StagingBuffers(Driver driver, Transfers transfers, Waits waits, NoticeWriter notices) {
    this.driver = driver;
    this.transfers = transfers;
    this.waits = waits;
    this.notices = notices;
  }

  long address(int buffer) {
    return addresses[buffer];
  }

  int takeForUpload(long size) {
    return take(size, 0);
  }

  /**
   * A large delivery is lent to the lane, for a client that reconnects. Those take the buffers in
   * turn, so that by a buffer's next use no client can lack its bytes, and none need be copied.
   */
  int takeForDownload(long size) {
    if (size < NoticeWriter.LEAST_LENT_BYTES) {
      return take(size, 0);
    }
    lastLent = take(size, lastLent + 1);
    lent[lastLent] = true;
    return lastLent;
  }

  /** New memory that the device can write. */
  long pin(int size) {
    long address = Libc.map(size);
    int result =
        address == 0
            ? CUDA_ERROR_OUT_OF_MEMORY
            : driver.cuMemHostRegister_v2(address, size, REGISTER_MAPPED);
    if (result != CUDA_SUCCESS) {
      Libc.unmap(address, size);
      throw new CudaException(result);
    }
    return address;
  }

  private int take(long size, int from) {
    require(size <= BUFFER_BYTES);
    while (transfers.busyBuffers() >= MOST_BUSY) {
      waits.pollOrPause();
    }
    int buffer = transfers.freeBuffer(from);
    if (addresses[buffer] == 0) {
      addresses[buffer] = pin(BUFFER_BYTES);
    } else if (lent[buffer]) {
      notices.reclaim(addresses[buffer], BUFFER_BYTES);
      lent[buffer] = false;
    }
    return buffer;
  }
}
