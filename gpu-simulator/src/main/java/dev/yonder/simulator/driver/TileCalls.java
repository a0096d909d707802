package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.memory.ArrayMemory;
import dev.yonder.simulator.memory.Tiles;
import dev.yonder.simulator.memory.VirtualMemory.Allocation;
import dev.yonder.simulator.work.Operation;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Sparse arrays and deferred mapping, for arrays that are not mipmapped.
 *
 * <pre>
 * CUarrayMapInfo   0 type   8 array   16 kind of part   24 level   28 layer   32 origin   44 extent
 *                 56 operation   60 handle type   64 pool   72 offset   80 devices   84 flags
 * </pre>
 */
final class TileCalls {
  private static final long MAPPING_BYTES = 96;
  private static final int MAP = 1;
  private static final int UNMAP = 2;

  private final Context context;

  TileCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuArrayGetSparseProperties(long out, long handle) {
    ArrayMemory array = context.handles.get(handle, ArrayMemory.class);
    requireValid(array.shape().isSparse());
    Host.at(out, 48).fill((byte) 0);
    Host.setInt(out, array.tiles().width());
    Host.setInt(out + 4, array.tiles().height());
    Host.setInt(out + 8, 1);
  }

  @DriverCall
  void cuArrayGetMemoryRequirements(long out, long handle, int device) {
    Context.requireDevice(device);
    ArrayMemory array = context.handles.get(handle, ArrayMemory.class);
    requireValid(!array.shape().isSparse());
    Host.at(out, 32).fill((byte) 0);
    Host.setLong(out, array.tiles().tileBytes());
    Host.setLong(out + 8, Tiles.BYTES);
  }

  @DriverCall
  void cuMemMapArrayAsync(long mappings, int count, long stream) {
    requireValid(count > 0);
    context.streams.requireNotCapturing(context.stream(stream));
    for (long at = mappings; at < mappings + count * MAPPING_BYTES; at += MAPPING_BYTES) {
      context.submit(stream, new Operation.Act(read(at)));
    }
  }

  private Runnable read(long at) {
    if (Host.getInt(at) != 0) {
      throw DriverException.unsupported("mapping a mipmapped array");
    }
    requireValid(Host.getInt(at + 80) == 1 && Host.getInt(at + 84) == 0);
    ArrayMemory array = context.handles.get(Host.getLong(at + 8), ArrayMemory.class);
    Tiles tiles = array.tiles();
    if (array.shape().isSparse()) {
      requireValid(Host.getInt(at + 16) == 0 && Host.getInt(at + 24) == 0);
      requireValid(Host.getInt(at + 40) == 0 && Host.getInt(at + 52) == 1);
    }
    List<List<Long>> names =
        tiles.in(
            new Tiles.Area(
                Host.getInt(at + 28),
                Host.getInt(at + 32),
                Host.getInt(at + 36),
                Host.getInt(at + 44),
                Host.getInt(at + 48)));
    if (Host.getInt(at + 56) == UNMAP) {
      requireValid(Host.getLong(at + 64) == 0);
      return () -> tiles.unmap(names);
    }
    requireValid(Host.getInt(at + 56) == MAP);
    MemorySegment pool = context.handles.get(Host.getLong(at + 64), Allocation.class).tiles();
    long offset = Host.getLong(at + 72);
    long size = names.size() * tiles.tileBytes();
    requireValid(offset >= 0 && offset % Tiles.BYTES == 0 && size <= pool.byteSize() - offset);
    return () -> tiles.map(names, pool.asSlice(offset, size));
  }
}
