package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_IMAGE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Loads modules and libraries. An image arrives in chunks, and may have several parts: the code,
 * and then the fat binaries that it was linked from. For the executing thread.
 */
final class Code implements Dispatcher.CodeCalls {
  private static final long MAX_IMAGE_BYTES = 4L << 30;
  private static final int WRAPPER_MAGIC = 0x466243b1;
  private static final int FAT_BINARY_MAGIC = 0xBA55ED50;
  private static final int ELF_MAGIC = 0x464c457f;
  private static final int ELF_HEADER_BYTES = 64;
  private static final int WRAPPER_BYTES = 24;
  private static final int MAX_PARTS = 65536;

  private interface Question {
    int ask(long answer, long subject);
  }

  private interface Enumeration {
    int fill(long members, int count, long owner);
  }

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Map<Integer, Image> loaded = new HashMap<>();
  private @Nullable Image staged;
  private @Nullable Image lastInput;

  Code(Driver driver, Handles handles, Reply reply) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
  }

  /** The images of the live modules and libraries, by handle. */
  Map<Integer, Image> loaded() {
    return loaded;
  }

  @Nullable Image imageOf(int handle) {
    return loaded.get(handle);
  }

  boolean isStaging() {
    return staged != null;
  }

  /** The next load will take this image. */
  void stage(Image image) {
    dropStaged();
    staged = image;
  }

  /**
   * Takes the staged image for the linker. A checkpoint may need it for as long as the link lives.
   */
  Image takeInput() {
    Image input = staged();
    staged = null;
    input.outliveItsModule();
    lastInput = input;
    part(input, 0);
    return input;
  }

  @Nullable Image lastInput() {
    return lastInput;
  }

  void dropStaged() {
    if (staged != null) {
      staged.release();
      staged = null;
    }
  }

  @Override
  public int yoStageImage(long total, long offset, long bytes, int length) {
    Image image = offset == 0 ? stageEmpty(total) : staged();
    require(AddressRange.within(offset, length, 0, image.size));
    Native.copy(bytes, image.address + offset, length);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoStageCopy(int library) {
    Image original = requireNonNull(loaded.get(library));
    Native.copy(original.address, stageEmpty(original.size).address, original.size);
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
    return listNames(
        module,
        driver::cuModuleGetFunctionCount,
        driver::cuModuleEnumerateFunctions,
        driver::cuFuncGetName);
  }

  @Override
  public int yoListKernels(int library) {
    return listNames(
        library,
        driver::cuLibraryGetKernelCount,
        driver::cuLibraryEnumerateKernels,
        driver::cuKernelGetName);
  }

  private int listNames(int owner, Question counting, Enumeration enumeration, Question naming) {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Long.BYTES);
      check(counting.ask(out, handles.real(owner)));
      int count = Native.getInt(out);
      if (count > 0) {
        long members = Native.allocate(arena, (long) count * Long.BYTES);
        check(enumeration.fill(members, count, handles.real(owner)));
        for (long index = 0; index < count; index++) {
          check(naming.ask(out, Native.getLong(members + index * Long.BYTES)));
          reply.addString(Native.getLong(out));
        }
      }
    }
    return CUDA_SUCCESS;
  }

  private Image stageEmpty(long size) {
    require(size > 0 && size <= MAX_IMAGE_BYTES);
    Image image = new Image(size);
    stage(image);
    return image;
  }

  Image staged() {
    if (staged == null) {
      throw new CudaException(CUDA_ERROR_INVALID_VALUE);
    }
    return staged;
  }

  private int load(int handle, Kind kind, long parts, int partsLength, long options, int length) {
    try (Arena arena = Arena.ofConfined()) {
      Image image = staged();
      JitOptions jit = new JitOptions(arena, options, length);
      long code = assemble(image, parts, partsLength);
      int result =
          kind == Kind.MODULE
              ? driver.cuModuleLoadDataEx(
                  handles.created(), code, jit.count(), jit.options(), jit.values())
              : driver.cuLibraryLoadData(
                  handles.created(), code, jit.options(), jit.values(), jit.count(), 0, 0, 0);
      jit.report(reply);
      if (result == CUDA_SUCCESS) {
        loaded.put(handle, image);
        handles.whenForgotten(
            handle,
            () -> {
              loaded.remove(handle);
              image.release();
            });
        staged = null;
      }
      return result;
    } finally {
      dropStaged();
    }
  }

  /**
   * Gives what the driver is to load. The parts are empty for a bare image; else they are the
   * version of its wrapper, and then the offset of each prelinked binary, in 8 bytes each.
   */
  private static long assemble(Image image, long parts, int length) {
    int count = length / Long.BYTES;
    require(length % Long.BYTES == 0 && count <= MAX_PARTS);
    long code = part(image, 0);
    if (count == 0) {
      return code;
    }
    long wrapper = (image.address + image.size + 64) & -Long.BYTES;
    long prelinked = wrapper + WRAPPER_BYTES;
    int version = Native.getInt(parts);
    require(version == 1 || version == 2);
    for (long index = 1; index < count; index++) {
      long part = part(image, Native.getLong(parts + index * Long.BYTES));
      Native.putLong(prelinked + (index - 1) * Long.BYTES, part);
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
  private static long part(Image image, long offset) {
    require(AddressRange.within(offset, 1, 0, image.size));
    long address = image.address + offset;
    long size = image.size - offset;
    boolean whole =
        switch (Native.getInt(address)) {
          case WRAPPER_MAGIC -> false;
          case FAT_BINARY_MAGIC ->
              AddressRange.within(half(address + 6), Native.getLong(address + 8), 0, size);
          case ELF_MAGIC -> isWholeElf(address, size);
          default -> true;
        };
    if (!whole) {
      throw new CudaException(CUDA_ERROR_INVALID_IMAGE);
    }
    return address;
  }

  /** The tables are written last, so a file that was cut short has lost them. */
  private static boolean isWholeElf(long file, long size) {
    return size >= ELF_HEADER_BYTES
        && AddressRange.within(
            Native.getLong(file + 32), half(file + 54) * half(file + 56), 0, size)
        && AddressRange.within(
            Native.getLong(file + 40), half(file + 58) * half(file + 60), 0, size);
  }

  private static long half(long address) {
    return Native.getInt(address) & 0xffff;
  }
}
