package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OUT_OF_MEMORY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;
import java.lang.foreign.Arena;

/**
 * Loads modules and libraries. An image arrives in chunks, and may have several parts: the code,
 * and then the fat binaries that it was linked from. For the executing thread.
 */
final class Code implements Dispatcher.CodeCalls {
  private static final long MAX_IMAGE_BYTES = 4L << 30;

  /** Zeros after an image end its text, and hold the wrapper that is made for it. */
  private static final int SLACK_BYTES = 1 << 20;

  private static final int WRAPPER_MAGIC = 0x466243b1;
  private static final int FAT_BINARY_MAGIC = 0xBA55ED50;
  private static final int WRAPPER_BYTES = 24;
  private static final int MAX_PARTS = 65536;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private long image;
  private long imageBytes;

  Code(Driver driver, Handles handles, Reply reply) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
  }

  @Override
  public int yoStageImage(long total, long offset, long bytes, int length) {
    if (offset == 0) {
      require(total > 0 && total <= MAX_IMAGE_BYTES);
      dropImage();
      imageBytes = total;
      image = Libc.map(total + SLACK_BYTES);
    }
    if (image == 0) {
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
    require(AddressRange.within(offset, length, 0, imageBytes));
    Native.copy(bytes, image + offset, length);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoLoadModule(int module, long parts, int partsLength, long options, int length) {
    return load(module, Kind.MODULE, parts, partsLength, options, length);
  }

  @Override
  public int yoLoadLibrary(int library, long parts, int partsLength, long options, int length) {
    return load(library, Kind.LIBRARY, parts, partsLength, options, length);
  }

  @Override
  public int yoListFunctions(int module) {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Long.BYTES);
      check(driver.cuModuleGetFunctionCount(out, handles.real(module)));
      int count = Native.getInt(out);
      if (count > 0) {
        long functions = Native.allocate(arena, (long) count * Long.BYTES);
        check(driver.cuModuleEnumerateFunctions(functions, count, handles.real(module)));
        for (long index = 0; index < count; index++) {
          check(driver.cuFuncGetName(out, Native.getLong(functions + index * Long.BYTES)));
          reply.addString(Native.getLong(out));
        }
      }
    }
    return CUDA_SUCCESS;
  }

  private int load(int handle, Kind kind, long parts, int partsLength, long options, int length) {
    try (Arena arena = Arena.ofConfined()) {
      JitOptions jit = new JitOptions(arena, options, length);
      long code = assemble(parts, partsLength);
      int result =
          kind == Kind.MODULE
              ? driver.cuModuleLoadDataEx(
                  handles.created(), code, jit.count(), jit.options(), jit.values())
              : driver.cuLibraryLoadData(
                  handles.created(), code, jit.options(), jit.values(), jit.count(), 0, 0, 0);
      jit.report(reply);
      if (result == CUDA_SUCCESS) {
        // Lazy loading may read the image later.
        long kept = image;
        long keptBytes = imageBytes + SLACK_BYTES;
        handles.whenForgotten(handle, () -> Libc.unmap(kept, keptBytes));
        image = 0;
      }
      return result;
    } finally {
      dropImage();
    }
  }

  /**
   * Gives what the driver is to load. The parts are empty for a bare image; else they are the
   * version of its wrapper, and then the offset of each prelinked binary, in 8 bytes each.
   */
  private long assemble(long parts, int length) {
    int count = length / Long.BYTES;
    require(image != 0 && length % Long.BYTES == 0 && count <= MAX_PARTS);
    long code = part(0);
    if (count == 0) {
      return code;
    }
    long wrapper = (image + imageBytes + 64) & -Long.BYTES;
    long prelinked = wrapper + WRAPPER_BYTES;
    int version = Native.getInt(parts);
    require(version == 1 || version == 2);
    for (long index = 1; index < count; index++) {
      Native.putLong(
          prelinked + (index - 1) * Long.BYTES, part(Native.getLong(parts + index * Long.BYTES)));
    }
    Native.putInt(wrapper, WRAPPER_MAGIC);
    Native.putInt(wrapper + 4, version);
    Native.putLong(wrapper + 8, code);
    Native.putLong(wrapper + 16, version == 2 ? prelinked : 0);
    return wrapper;
  }

  /**
   * A part may not be a wrapper, whose pointers the driver would follow, or claim more than came.
   */
  private long part(long offset) {
    require(AddressRange.within(offset, 1, 0, imageBytes));
    long address = image + offset;
    require(Native.getInt(address) != WRAPPER_MAGIC);
    if (Native.getInt(address) == FAT_BINARY_MAGIC) {
      long body = offset + (Native.getInt(address + 4) >>> 16);
      require(AddressRange.within(body, Native.getLong(address + 8), 0, imageBytes));
    }
    return address;
  }

  private void dropImage() {
    if (image != 0) {
      Libc.unmap(image, imageBytes + SLACK_BYTES);
      image = 0;
    }
  }
}
