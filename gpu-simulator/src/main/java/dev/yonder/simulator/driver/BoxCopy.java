package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.memory.ArrayMemory;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.Device;
import dev.yonder.simulator.work.Operation;
import java.lang.foreign.MemorySegment;
import java.util.function.LongFunction;

/**
 * A copy in up to three dimensions.
 *
 * <pre>
 * CUDA_MEMCPY3D   0 source   88 destination   176 width   184 height   192 depth
 * a side          0 x   8 y   16 z   32 memory type   40 host   48 device   56 array
 *                 72 pitch   80 height
 * </pre>
 */
final class BoxCopy implements Operation {
  private static final int BYTES = 200;
  private static final int MEMORY_HOST = 1;
  private static final int MEMORY_ARRAY = 3;
  private static final int MEMORY_UNIFIED = 4;

  /** The buffer is found by its offset from the box's first byte. */
  private record Side(LongFunction<Buffer> buffer, long pitch, long sliceRows, boolean pageable) {
    Buffer row(long y, long z) {
      return buffer.apply((z * sliceRows + y) * pitch);
    }
  }

  private final byte[] given;
  private final long width;
  private final long height;
  private final long depth;
  private final Side from;
  private final Side to;

  BoxCopy(Context context, long at) {
    given = Host.at(at, BYTES).toArray(JAVA_BYTE);
    width = Host.getLong(at + 176);
    height = Host.getLong(at + 184);
    depth = Host.getLong(at + 192);
    requireValid(width > 0 && height > 0 && depth > 0);
    from = side(context, at, false);
    to = side(context, at + 88, true);
  }

  boolean usesPageableMemory() {
    return from.pageable || to.pageable;
  }

  /** Writes the CUDA_MEMCPY3D that it was made from. */
  void describe(long out) {
    Host.at(out, BYTES).copyFrom(MemorySegment.ofArray(given));
  }

  @Override
  public int nodeType() {
    return Operation.Copy.NODE_TYPE;
  }

  @Override
  public void run(Device device) {
    for (long z = 0; z < depth; z++) {
      for (long y = 0; y < height; y++) {
        new Operation.Copy(to.row(y, z), from.row(y, z), width).run(device);
      }
    }
  }

  private Side side(Context context, long at, boolean write) {
    int type = Host.getInt(at + 32);
    requireValid(type >= MEMORY_HOST && type <= MEMORY_UNIFIED);
    long x = Host.getLong(at);
    long y = Host.getLong(at + 8);
    long z = Host.getLong(at + 16);
    if (type == MEMORY_ARRAY) {
      ArrayMemory array = context.handles.get(Host.getLong(at + 56), ArrayMemory.class);
      ArrayMemory.Shape shape = array.shape();
      requireValid(x % shape.elementBytes() == 0 && width % shape.elementBytes() == 0);
      requireValid(x + width <= shape.rowBytes() && y + height <= shape.rows());
      requireValid(z + depth <= shape.slices() && (x | y | z) >= 0);
      // With a pitch of 1, an offset counts rows.
      return new Side(
          row -> new Buffer.InArray(array.row(x, y + row % height, z + row / height, width)),
          1,
          height,
          false);
    }
    long pitch = Host.getLong(at + 72);
    long rows = Host.getLong(at + 80);
    requireValid((height == 1 && depth == 1) || pitch >= width);
    requireValid(depth == 1 || rows >= height);
    long start = Host.getLong(at + (type == MEMORY_HOST ? 40 : 48)) + (z * rows + y) * pitch + x;
    long span = ((depth - 1) * rows + height - 1) * pitch + width;
    return new Transfers(context).any(start, span, write) instanceof Buffer.Pageable(var bytes)
        ? new Side(slices(bytes), pitch, rows, true)
        : new Side(offset -> new Buffer.OnDevice(start + offset), pitch, rows, false);
  }

  private LongFunction<Buffer> slices(MemorySegment bytes) {
    return offset -> new Buffer.Pageable(bytes.asSlice(offset, width));
  }
}
