package dev.yonder.worker.checkpoint;

import static dev.yonder.worker.driver.CudaException.check;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A chunk's worth of pinned memory, and a stream to copy it on. For the thread that makes it. */
public final class Staging implements AutoCloseable {
  private static final int STREAM_NON_BLOCKING = 1;

  private final Driver driver;
  private final long buffer;
  private final long stream;

  public Staging(Gpu gpu) {
    gpu.useOnThisThread();
    driver = gpu.driver();
    buffer = Libc.mapLarge(Chunks.BYTES);
    if (buffer == 0) {
      throw new CudaException(Results.CUDA_ERROR_OUT_OF_MEMORY);
    }
    check(driver.cuStreamCreateWithPriority(buffer, STREAM_NON_BLOCKING, 0));
    stream = Native.getLong(buffer);
    check(driver.cuMemHostRegister_v2(buffer, Chunks.BYTES, 0));
  }

  static ByteBuffer view(long address, long length) {
    return MemorySegment.ofAddress(address).reinterpret(length).asByteBuffer();
  }

  public long address() {
    return buffer;
  }

  /** Copies bytes into the buffer, and returns its address. */
  public long fill(Chunks.Side side, long address, long length) {
    if (side == Chunks.Side.HOST) {
      Native.copy(address, buffer, length);
    } else {
      check(driver.cuMemcpyDtoHAsync_v2(buffer, address, length, stream));
      check(driver.cuStreamSynchronize(stream));
    }
    return buffer;
  }

  void upload(long address, long length) {
    check(driver.cuMemcpyHtoDAsync_v2(address, buffer, length, stream));
    check(driver.cuStreamSynchronize(stream));
  }

  @Override
  public void close() {
    driver.cuStreamDestroy_v2(stream);
    driver.cuMemHostUnregister(buffer);
    Libc.unmap(buffer, Chunks.BYTES);
  }
}
