package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Landing;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Copies between the device and the client. Pageable memory passes through {@link StagingBuffers}.
 * For the executing thread.
 */
final class Copies implements Dispatcher.CopiesCalls, Landing {
  /** The driver takes a pageable source of up to this size at the call, without waiting. */
  private static final int INLINE_BYTES = 64 << 10;

  private final Driver driver;
  private final Handles handles;
  private final Reachable reachable;
  private final Reply reply;
  private final Mirrors mirrors;
  private final Transfers transfers;
  private final Waits waits;
  private final StagingBuffers buffers;
  private final MemorySegment boxBytes = Arena.ofAuto().allocate(Box.BYTES, Long.BYTES);
  private boolean hasFlags;

  /** The buffer where the last upload that was placed has landed. */
  private int landed;

  Copies(
      Driver driver,
      Handles handles,
      Reachable reachable,
      Reply reply,
      Mirrors mirrors,
      Transfers transfers,
      Waits waits,
      StagingBuffers buffers) {
    this.buffers = buffers;
    this.driver = driver;
    this.handles = handles;
    this.reachable = reachable;
    this.reply = reply;
    this.mirrors = mirrors;
    this.transfers = transfers;
    this.waits = waits;
  }

  @Override
  public int frontBytes(int call) {
    return switch (call) {
      case Numbers.yoUpload -> CallFrame.HEADER_BYTES + 3 * Long.BYTES;
      case Numbers.yoHostWrite -> CallFrame.HEADER_BYTES + 2 * Long.BYTES;
      default -> 0;
    };
  }

  @Override
  public long place(CallFrame frame, int length) {
    if (frame.call() == Numbers.yoHostWrite) {
      frame.begin(2);
      return mirrors.locateUnexposed(frame.nextSlot(), length);
    }
    try {
      landed = buffers.takeForUpload(length);
      return buffers.address(landed);
    } catch (CudaException _) {
      // The frame fails in the same way when it is executed.
      return 0;
    }
  }

  @Override
  public int yoUpload(long address, int stream, long bytes, int length) {
    long destination = reachable.require(address, length, 1);
    if (length <= INLINE_BYTES) {
      return driver.cuMemcpyHtoDAsync_v2(destination, bytes, length, handles.real(stream));
    }
    int buffer = landed;
    if (bytes != buffers.address(landed)) {
      buffer = buffers.takeForUpload(length);
      Native.copy(bytes, buffers.address(buffer), length);
    }
    check(
        driver.cuMemcpyHtoDAsync_v2(
            destination, buffers.address(buffer), length, handles.real(stream)));
    return track(Transfers.UPLOAD, buffers.address(buffer), length, buffer, stream);
  }

  @Override
  public int yoDownload(long source, long size, int stream) {
    int buffer = buffers.takeForDownload(size);
    check(driver.cuMemcpyDtoHAsync_v2(buffers.address(buffer), source, size, handles.real(stream)));
    return track(reply.sequence(), buffers.address(buffer), (int) size, buffer, stream);
  }

  @Override
  public int yoDeliver(long address, long size, int stream) {
    require(size <= CallFrame.MAX_PAYLOAD_BYTES && mirrors.holds(address, size));
    return track(reply.sequence(), address, (int) size, Transfers.NO_BUFFER, stream);
  }

  @Override
  public int yoCopyBox(int stream, long wire, int wireLength) {
    reachable.copy3D(wire, boxBytes.address());
    return driver.cuMemcpy3DAsync_v2(boxBytes.address(), handles.real(stream));
  }

  @Override
  public int yoUploadBox(int stream, long wire, int wireLength, long bytes, int length) {
    require(Box.volume(wire) == length);
    int buffer = buffers.takeForUpload(length);
    Native.copy(bytes, buffers.address(buffer), length);
    copyStaged(wire, Box.DESTINATION, Box.SOURCE, buffers.address(buffer), stream);
    return track(Transfers.UPLOAD, buffers.address(buffer), length, buffer, stream);
  }

  @Override
  public int yoDownloadBox(int stream, long wire, int wireLength) {
    long size = Box.volume(wire);
    int buffer = buffers.takeForDownload(size);
    copyStaged(wire, Box.SOURCE, Box.DESTINATION, buffers.address(buffer), stream);
    return track(reply.sequence(), buffers.address(buffer), (int) size, buffer, stream);
  }

  @Override
  public int yoFillRows(
      long address, long pitch, int value, int elementBytes, long width, long height, int stream) {
    require(elementBytes > 0 && width > 0 && width <= Long.MAX_VALUE / elementBytes);
    long span = Box.span(width * elementBytes, height, 1, pitch, height);
    long start = reachable.require(address, span, 1);
    long real = handles.real(stream);
    return switch (elementBytes) {
      case Byte.BYTES -> driver.cuMemsetD2D8Async(start, pitch, value, width, height, real);
      case Short.BYTES -> driver.cuMemsetD2D16Async(start, pitch, value, width, height, real);
      case Integer.BYTES -> driver.cuMemsetD2D32Async(start, pitch, value, width, height, real);
      default -> CUDA_ERROR_INVALID_VALUE;
    };
  }

  private void copyStaged(long wire, int deviceSide, int stagedSide, long buffer, int stream) {
    long box = boxBytes.address();
    Box.copyExtent(wire, box);
    Box.translate(wire, box, deviceSide, reachable, handles);
    Box.setPacked(box, stagedSide, buffer);
    check(driver.cuMemcpy3DAsync_v2(box, handles.real(stream)));
  }

  private int track(long sequence, long address, int length, int buffer, int stream) {
    if (!hasFlags) {
      transfers.useFlagsAt(buffers.pin(Transfers.FLAG_BYTES));
      hasFlags = true;
    }
    while (transfers.isFull()) {
      waits.pollOrPause();
    }
    long flag = transfers.add(sequence, address, length, buffer);
    return driver.cuStreamWriteValue64_v2(handles.real(stream), flag, 1, 0);
  }
}
