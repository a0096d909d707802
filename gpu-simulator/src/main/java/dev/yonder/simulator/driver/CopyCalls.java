package dev.yonder.simulator.driver;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.memory.Backing;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.Operation;
import dev.yonder.simulator.work.Stream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;

/** Copies, fills and stream writes. */
final class CopyCalls {
  private static final int WRITE_WITHOUT_BARRIER = 1;

  private final Context context;
  private final Transfers transfers;

  CopyCalls(Context context) {
    this.context = context;
    this.transfers = new Transfers(context);
  }

  @DriverCall
  void cuMemcpyHtoDAsync_v2(long to, long from, long bytes, long stream) {
    copy(transfers.device(to, bytes, true), transfers.any(from, bytes, false), bytes, stream);
  }

  @DriverCall
  void cuMemcpyDtoHAsync_v2(long to, long from, long bytes, long stream) {
    copy(transfers.any(to, bytes, true), transfers.device(from, bytes, false), bytes, stream);
  }

  @DriverCall
  void cuMemcpyDtoDAsync_v2(long to, long from, long bytes, long stream) {
    copy(transfers.device(to, bytes, true), transfers.device(from, bytes, false), bytes, stream);
  }

  @DriverCall
  void cuMemcpyAsync(long to, long from, long bytes, long stream) {
    copy(transfers.any(to, bytes, true), transfers.any(from, bytes, false), bytes, stream);
  }

  @DriverCall
  void cuMemcpy3DAsync_v2(long parameters, long streamHandle) {
    BoxCopy copy = new BoxCopy(context, parameters);
    Stream stream = context.stream(streamHandle);
    if (copy.usesPageableMemory() && context.streams.capture(stream).isEmpty()) {
      context.device.await(context.streams.submit(stream, copy));
    } else {
      context.submit(streamHandle, copy);
    }
  }

  @DriverCall
  void cuMemsetD2D8Async(long address, long pitch, byte value, long width, long rows, long stream) {
    context.submit(stream, transfers.fill(address, value, Byte.BYTES, width, rows, pitch));
  }

  @DriverCall
  void cuMemsetD2D16Async(
      long address, long pitch, short value, long width, long rows, long stream) {
    context.submit(stream, transfers.fill(address, value, Short.BYTES, width, rows, pitch));
  }

  @DriverCall
  void cuMemsetD2D32Async(long address, long pitch, int value, long width, long rows, long stream) {
    context.submit(stream, transfers.fill(address, value, Integer.BYTES, width, rows, pitch));
  }

  @DriverCall
  void cuMemsetD8Async(long address, byte value, long count, long stream) {
    context.submit(stream, transfers.fill(address, value, Byte.BYTES, count, 1, 0));
  }

  @DriverCall
  void cuMemsetD16Async(long address, short value, long count, long stream) {
    context.submit(stream, transfers.fill(address, value, Short.BYTES, count, 1, 0));
  }

  @DriverCall
  void cuMemsetD32Async(long address, int value, long count, long stream) {
    context.submit(stream, transfers.fill(address, value, Integer.BYTES, count, 1, 0));
  }

  @DriverCall
  void cuStreamWriteValue64_v2(long stream, long address, long value, int flags) {
    DriverException.requireValid(address % Long.BYTES == 0);
    DriverException.requireValid((flags & ~WRITE_WITHOUT_BARRIER) == 0);
    transfers.device(address, Long.BYTES, true);
    context.submit(stream, new Operation.WriteValue(address, value));
  }

  /** Outside a capture, the caller's pageable memory is not touched after the call has returned. */
  private void copy(Buffer to, Buffer from, long bytes, long streamHandle) {
    Stream stream = context.stream(streamHandle);
    boolean captured = context.streams.capture(stream).isPresent();
    if (!captured && to instanceof Buffer.Pageable) {
      copyToPageable(to, from, bytes, stream);
    } else if (!captured && from instanceof Buffer.Pageable(MemorySegment source)) {
      copyStaged(to, source, stream);
    } else {
      context.submit(streamHandle, new Operation.Copy(to, from, bytes));
    }
  }

  /** A fault ends the wait at once, perhaps in mid-copy, so the memory is lent through an arena. */
  private void copyToPageable(Buffer to, Buffer from, long bytes, Stream stream) {
    try (Arena loan = Arena.ofShared()) {
      Operation copy = new Operation.Copy(lend(to, loan), lend(from, loan), bytes);
      context.device.await(context.streams.submit(stream, copy));
    }
  }

  @SuppressWarnings("restricted")
  private static Buffer lend(Buffer buffer, Arena loan) {
    return buffer instanceof Buffer.Pageable(MemorySegment segment)
        ? new Buffer.Pageable(segment.reinterpret(loan, null))
        : buffer;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Freeing cannot fail.
  private void copyStaged(Buffer to, MemorySegment source, Stream stream) {
    Backing staging = new Backing(source.byteSize());
    CompletableFuture<?> done = CompletableFuture.completedFuture(null);
    try {
      Buffer staged = new Buffer.Pageable(staging.bytes().copyFrom(source));
      done = context.streams.submit(stream, new Operation.Copy(to, staged, source.byteSize()));
    } finally {
      done.thenRun(staging::close);
    }
  }
}
