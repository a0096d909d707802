package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.LongConsumer;

/**
 * Texture and surface objects. Their values are the driver's, and kernels may have them anywhere,
 * so a later worker must get the same. A value names a slot in a table: it makes objects until one
 * has the slot, and destroys the others. For the executing thread.
 *
 * <pre>
 * CUDA_RESOURCE_DESC   0 type   8 array or address   16 format   20 channels
 *                      24 bytes or width   32 height   40 pitch
 * </pre>
 */
final class Textures implements Dispatcher.TexturesCalls {
  private static final int RESOURCE_BYTES = 144;
  private static final int VIEW_BYTES = 112;
  static final int ARRAY = 0;
  static final int MIPMAP = 1;
  static final int LINEAR = 2;
  private static final int PITCHED = 3;

  /** More than a device has. */
  private static final int SLOTS = 1 << 21;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Reachable reachable;
  private final long resource;

  Textures(Arena arena, Driver driver, Handles handles, Reply reply, Reachable reachable) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.reachable = reachable;
    resource = Native.allocate(arena, RESOURCE_BYTES);
  }

  @Override
  public int yoCreateTexture(
      int handle,
      long given,
      int length,
      long sampler,
      int samplerLength,
      long view,
      int viewLength) {
    require(viewLength == 0 || viewLength == VIEW_BYTES);
    translate(given);
    return create(
        () ->
            driver.cuTexObjectCreate(
                handles.created(), resource, sampler, viewLength == 0 ? 0 : view),
        driver::cuTexObjectDestroy);
  }

  @Override
  public int yoDestroyTexture(int handle) {
    return driver.cuTexObjectDestroy(handles.real(handle));
  }

  @Override
  public int yoCreateSurface(int handle, long given, int length) {
    translate(given);
    return create(
        () -> driver.cuSurfObjectCreate(handles.created(), resource), driver::cuSurfObjectDestroy);
  }

  @Override
  public int yoDestroySurface(int handle) {
    return driver.cuSurfObjectDestroy(handles.real(handle));
  }

  private int create(IntSupplier make, LongConsumer destroy) {
    check(make.getAsInt());
    List<Long> fillers = new ArrayList<>();
    while (reply.wasGiven() && Native.getLong(handles.created()) != reply.firstValueGiven()) {
      fillers.add(Native.getLong(handles.created()));
      if (fillers.size() > SLOTS || make.getAsInt() != CUDA_SUCCESS) {
        throw new UnrecoverableException(
            "the new worker's driver does not give a texture or surface object its value, 0x%x"
                .formatted(reply.firstValueGiven()));
      }
    }
    fillers.reversed().forEach(destroy::accept);
    reply.add(Native.getLong(handles.created()));
    return CUDA_SUCCESS;
  }

  private void translate(long given) {
    Native.copy(given, resource, RESOURCE_BYTES);
    Native.putLong(resource + 8, named(given));
  }

  /** Checks the array or the address in a frame's resource, and gives it as the driver takes it. */
  long named(long given) {
    long named = Native.getLong(given + 8);
    return switch (Native.getInt(given)) {
      case ARRAY -> handles.real(handles.require((int) named, Kind.ARRAY));
      case MIPMAP -> handles.real(handles.require((int) named, Kind.MIPMAP));
      // The driver lets the size run past the memory. Only kernels read it, and they fault.
      case LINEAR, PITCHED -> reachable.require(named, 1, 1);
      default -> throw new CudaException(CUDA_ERROR_INVALID_VALUE);
    };
  }
}
