package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;

/**
 * Reads and writes a tile pool, which cannot be mapped at an address, through a sparse array of its
 * own. The order in which the array shows a tile's bytes is the driver's, but it is the same for
 * reading and for writing. For the executing thread, while the device is idle.
 */
final class TileWindow implements AutoCloseable {
  /** A tile is 64 KiB, so this many rows of one tile's width are a granule. */
  private static final int TILE_WIDTH = 256;

  private static final int ROWS = (int) (DeviceMemory.GRANULE_BYTES / TILE_WIDTH);
  private static final int FORMAT_BYTE = 1;
  private static final int SPARSE = 0x40;
  private static final int MAP = 1;

  private final Driver driver;
  private final long pool;
  private final long array;
  private final long mapping;
  private final long box;

  TileWindow(Arena arena, Driver driver, long pool) {
    this.driver = driver;
    this.pool = pool;
    mapping = Native.allocate(arena, ArrayMappings.BYTES);
    box = Native.allocate(arena, Box.BYTES);
    long description = Native.allocate(arena, CudaArrays.DESCRIPTION_BYTES);
    Native.putLong(description, TILE_WIDTH);
    Native.putLong(description + 8, ROWS);
    Native.putInt(description + 24, FORMAT_BYTE);
    Native.putInt(description + 28, 1);
    Native.putInt(description + 32, SPARSE);
    check(driver.cuArray3DCreate_v2(mapping + 8, description));
    array = Native.getLong(mapping + 8);
  }

  void read(long target, long size) {
    copy(Box.SOURCE, Box.DESTINATION, target, size);
  }

  void write(long source, long size) {
    copy(Box.DESTINATION, Box.SOURCE, source, size);
  }

  @Override
  public void close() {
    driver.cuArrayDestroy(array);
  }

  private void copy(int arraySide, int packedSide, long address, long size) {
    require(size % DeviceMemory.GRANULE_BYTES == 0);
    Native.putInt(mapping + 44, TILE_WIDTH);
    Native.putInt(mapping + 48, ROWS);
    Native.putInt(mapping + 52, 1);
    Native.putInt(mapping + 56, MAP);
    Native.putLong(mapping + 64, pool);
    Native.putInt(mapping + 80, 1 << Gpu.DEVICE);
    Box.setExtent(box, TILE_WIDTH, ROWS, 1);
    Box.setArray(box, arraySide, array);
    for (long offset = 0; offset < size; offset += DeviceMemory.GRANULE_BYTES) {
      Native.putLong(mapping + 72, offset);
      check(driver.cuMemMapArrayAsync(mapping, 1, 0));
      Box.setPacked(box, packedSide, address + offset);
      check(driver.cuMemcpy3DAsync_v2(box, 0));
    }
    check(driver.cuStreamSynchronize(0));
  }
}
