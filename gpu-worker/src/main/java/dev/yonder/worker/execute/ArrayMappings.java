package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;

/**
 * Maps tile pools into arrays. A frame has a pool's number for its handle. For the executing
 * thread.
 *
 * <pre>
 * CUarrayMapInfo   0 type   8 array   16 kind of part   24 level   28 layer   32 origin   44 extent
 *                 56 operation   60 handle type   64 pool   72 offset   80 devices
 * </pre>
 */
final class ArrayMappings implements Dispatcher.ArrayMappingsCalls {
  static final int BYTES = 96;

  private final Driver driver;
  private final Handles handles;
  private final DeviceMemory memory;
  private final long mapping;

  ArrayMappings(Arena arena, Driver driver, Handles handles, DeviceMemory memory) {
    this.driver = driver;
    this.handles = handles;
    this.memory = memory;
    mapping = Native.allocate(arena, BYTES);
  }

  @Override
  public int yoMapArray(int array, int region, int stream, long given, int length) {
    return map(Textures.ARRAY, array, stream, given);
  }

  @Override
  public int yoMapMipmap(int mipmap, int region, int stream, long given, int length) {
    return map(Textures.MIPMAP, mipmap, stream, given);
  }

  private int map(int type, int array, int stream, long given) {
    int pool = Native.getInt(given + 64);
    Native.copy(given, mapping, BYTES);
    Native.putInt(mapping, type);
    Native.putLong(mapping + 8, handles.real(array));
    Native.putLong(
        mapping + 64, pool == 0 ? 0 : handles.real(handles.require(pool, Kind.PHYSICAL)));
    check(driver.cuMemMapArrayAsync(mapping, 1, handles.real(stream)));
    // A checkpoint has none of the events that ordered these across streams.
    return memory.standIns() != null
        ? driver.cuStreamSynchronize(handles.real(stream))
        : CUDA_SUCCESS;
  }
}
