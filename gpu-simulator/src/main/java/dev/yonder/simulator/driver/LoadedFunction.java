package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static dev.yonder.simulator.driver.DeviceAttributes.MAX_THREADS_PER_BLOCK;
import static dev.yonder.simulator.driver.DeviceAttributes.SHARED_BYTES_PER_BLOCK;
import static dev.yonder.simulator.driver.DeviceAttributes.SHARED_BYTES_PER_MULTIPROCESSOR;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Handles;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Dimensions;
import dev.yonder.simulator.interpreter.Kernel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A kernel with its attributes. There is one context, so its CUfunction and its CUkernel are two
 * handles to the same state. Guarded by the driver's lock.
 */
final class LoadedFunction {
  private static final int MAX_DYNAMIC_SHARED = 8;
  private static final int CARVEOUT = 9;

  /** Few enough that registers never limit a launch or its occupancy. */
  private static final int REGISTERS = 32;

  final Kernel kernel;
  final long functionHandle;
  final long kernelHandle;
  final MemorySegment name;

  private final int constantBytes;
  private final int ptxArchitecture;
  private int maxDynamicSharedBytes;
  private int carveout = -1;

  LoadedFunction(Kernel kernel, int constantBytes, int ptxArchitecture, Handles handles) {
    this.kernel = kernel;
    this.constantBytes = constantBytes;
    this.ptxArchitecture = ptxArchitecture;
    name = Arena.ofAuto().allocateFrom(kernel.name());
    maxDynamicSharedBytes = SHARED_BYTES_PER_BLOCK - kernel.staticSharedBytes();
    functionHandle = handles.add(this);
    kernelHandle = handles.add(this);
  }

  int maxThreads() {
    List<Integer> required = kernel.bounds().required();
    List<Integer> bound = required.isEmpty() ? kernel.bounds().maximum() : required;
    return bound.isEmpty()
        ? MAX_THREADS_PER_BLOCK
        : (int) Math.min(Dimensions.of(bound).count(), MAX_THREADS_PER_BLOCK);
  }

  int maxDynamicSharedBytes() {
    return maxDynamicSharedBytes;
  }

  /** By {@code CUfunction_attribute}. */
  int attribute(int attribute) {
    return switch (attribute) {
      case 0 -> maxThreads();
      case 1 -> kernel.staticSharedBytes();
      case 2 -> constantBytes;
      case 3 -> kernel.localBytes();
      case 4 -> REGISTERS;
      case 5 -> ptxArchitecture;
      case 6 -> DeviceAttributes.ARCHITECTURE;
      case MAX_DYNAMIC_SHARED -> maxDynamicSharedBytes;
      case CARVEOUT -> carveout;
      case 7, 10, 11, 12, 13, 14, 15 -> 0; // cache mode and clusters
      default -> throw new DriverException(Result.INVALID_VALUE);
    };
  }

  void setAttribute(int attribute, int value) {
    switch (attribute) {
      case MAX_DYNAMIC_SHARED -> {
        requireValid(
            value >= 0 && value <= SHARED_BYTES_PER_MULTIPROCESSOR - kernel.staticSharedBytes());
        maxDynamicSharedBytes = value;
      }
      case CARVEOUT -> {
        requireValid(value >= -1 && value <= 100);
        carveout = value;
      }
      default -> throw new DriverException(Result.INVALID_VALUE);
    }
  }
}
