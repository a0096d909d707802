package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Dimensions;
import dev.yonder.simulator.interpreter.Kernel;
import dev.yonder.simulator.interpreter.Launch;
import dev.yonder.simulator.interpreter.Slot;
import dev.yonder.simulator.work.Operation;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The sizes of a launch, as the caller gave them. */
record LaunchShape(Dimensions grid, Dimensions block, int sharedBytes) {
  private static final long EXTRA_END = 0;
  private static final long EXTRA_BUFFER = 1;
  private static final long EXTRA_SIZE = 2;

  /** Seven consecutive 32-bit fields, in a launch configuration or a kernel node's parameters. */
  static LaunchShape at(long pointer) {
    return new LaunchShape(
        dimensionsAt(pointer), dimensionsAt(pointer + 12), Host.getInt(pointer + 24));
  }

  static Dimensions dimensionsAt(long pointer) {
    return new Dimensions(Host.getInt(pointer), Host.getInt(pointer + 4), Host.getInt(pointer + 8));
  }

  void writeTo(long pointer) {
    int[] fields = {grid.x(), grid.y(), grid.z(), block.x(), block.y(), block.z(), sharedBytes};
    Host.at(pointer, (long) fields.length * Integer.BYTES).copyFrom(MemorySegment.ofArray(fields));
  }

  /** Checks the launch, and copies its arguments from one of the two arrays. */
  Operation launch(LoadedFunction function, long parameters, long extra) {
    Kernel kernel = function.kernel;
    List<Integer> required = kernel.bounds().required();
    requireValid(grid.fitsIn(DeviceAttributes.MAX_GRID));
    requireValid(
        block.fitsIn(DeviceAttributes.MAX_BLOCK) && block.count() <= function.maxThreads());
    requireValid(required.isEmpty() || block.equals(Dimensions.of(required)));
    requireValid(sharedBytes >= 0 && sharedBytes <= function.maxDynamicSharedBytes());
    requireValid(parameters == 0 || extra == 0);
    MemorySegment arguments = MemorySegment.ofArray(new byte[kernel.parameterBytes()]);
    if (extra != 0) {
      copyPacked(extra, arguments);
    } else {
      for (int i = 0; i < kernel.parameters().size(); i++) {
        Slot slot = kernel.parameters().get(i);
        arguments
            .asSlice(slot.start())
            .copyFrom(Host.at(Host.getElement(parameters, i), slot.bytes()));
      }
    }
    return new Operation.RunKernel(new Launch(kernel, grid, block, sharedBytes, arguments));
  }

  private static void copyPacked(long extra, MemorySegment arguments) {
    long buffer = 0;
    long size = 0;
    for (long i = 0; Host.getElement(extra, i) != EXTRA_END; i += 2) {
      long key = Host.getElement(extra, i);
      if (key == EXTRA_BUFFER) {
        buffer = Host.getElement(extra, i + 1);
      } else if (key == EXTRA_SIZE) {
        size = Host.getLong(Host.getElement(extra, i + 1));
      } else {
        throw new DriverException(Result.INVALID_VALUE);
      }
    }
    requireValid(size >= arguments.byteSize());
    if (arguments.byteSize() > 0) {
      arguments.copyFrom(Host.at(buffer, arguments.byteSize()));
    }
  }
}
