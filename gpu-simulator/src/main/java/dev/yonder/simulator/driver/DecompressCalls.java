package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.Operation;
import io.airlift.compress.v3.MalformedInputException;
import io.airlift.compress.v3.snappy.SnappyJavaDecompressor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * A decompression engine that knows Snappy.
 *
 * <pre>
 * CUmemDecompressParams   0 source bytes   8 destination bytes   16 where the count goes
 *                        24 source   32 destination   40 algorithm
 * </pre>
 */
final class DecompressCalls {
  static final int SNAPPY = 2;
  static final int MAX_BYTES = 4 << 20;
  private static final long OPERATION_BYTES = 64;

  private record Job(Buffer source, int sourceBytes, long destination, Buffer count) {}

  private final Context context;

  DecompressCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuMemBatchDecompressAsync(
      long operations, long count, int flags, long failedOut, long stream) {
    Host.setLongIfWanted(failedOut, -1);
    requireValid(count > 0 && flags == 0);
    context.streams.requireNotCapturing(context.stream(stream));
    Transfers transfers = new Transfers(context);
    List<Job> jobs = new ArrayList<>();
    for (long index = 0; index < count; index++) {
      Host.setLongIfWanted(failedOut, index);
      long at = operations + index * OPERATION_BYTES;
      long bytes = Host.getLong(at);
      requireValid(bytes > 0 && bytes <= MAX_BYTES && Host.getInt(at + 40) == SNAPPY);
      jobs.add(
          new Job(
              transfers.device(Host.getLong(at + 24), bytes, false),
              (int) bytes,
              Host.getLong(at + 32),
              transfers.device(Host.getLong(at + 16), Integer.BYTES, true)));
    }
    Host.setLongIfWanted(failedOut, -1);
    context.submit(stream, new Operation.Act(() -> jobs.forEach(this::run)));
  }

  private void run(Job job) {
    MemorySegment source = MemorySegment.ofArray(new byte[job.sourceBytes]);
    copy(new Buffer.Pageable(source), job.source, job.sourceBytes);
    byte[] expanded = new byte[MAX_BYTES];
    int size;
    try {
      size =
          new SnappyJavaDecompressor()
              .decompress(source.toArray(JAVA_BYTE), 0, job.sourceBytes, expanded, 0, MAX_BYTES);
    } catch (MalformedInputException | IllegalArgumentException e) {
      throw new DriverException(Result.LAUNCH_FAILED, "cannot decompress: " + e.getMessage());
    }
    copy(
        new Buffer.OnDevice(job.destination),
        new Buffer.Pageable(MemorySegment.ofArray(expanded)),
        size);
    copy(job.count, new Buffer.Pageable(MemorySegment.ofArray(new int[] {size})), Integer.BYTES);
  }

  private void copy(Buffer to, Buffer from, long bytes) {
    new Operation.Copy(to, from, bytes).run(context.device);
  }
}
