package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;
import static dev.yonder.simulator.abi.DriverException.requireValid;
import static dev.yonder.simulator.driver.DeviceAttributes.MAX_BLOCKS_PER_MULTIPROCESSOR;
import static dev.yonder.simulator.driver.DeviceAttributes.MAX_THREADS_PER_MULTIPROCESSOR;
import static dev.yonder.simulator.driver.DeviceAttributes.SHARED_BYTES_PER_MULTIPROCESSOR;
import static dev.yonder.simulator.driver.DeviceAttributes.WARP_SIZE;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Slot;
import java.util.List;

/** Facts about kernels. A CUkernel serves as a CUfunction, but not the other way round. */
final class FunctionCalls {
  private static final int SHARED_UNIT_BYTES = 256;

  private final Context context;

  FunctionCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuFuncGetAttribute(long valueOut, int attribute, long function) {
    Host.setInt(valueOut, function(function).attribute(attribute));
  }

  @DriverCall
  void cuFuncSetAttribute(long function, int attribute, int value) {
    function(function).setAttribute(attribute, value);
  }

  /** A preference among caches, of which the simulator has none. */
  @DriverCall
  void cuFuncSetCacheConfig(long function, int config) {
    function(function);
    ContextCalls.requireCacheConfig(config);
  }

  /** Every function is loaded with its module. */
  @DriverCall
  void cuFuncIsLoaded(long stateOut, long function) {
    function(function);
    Host.setInt(stateOut, 1);
  }

  @DriverCall
  void cuFuncLoad(long function) {
    function(function);
  }

  @DriverCall
  void cuFuncGetParamInfo(long function, long index, long offsetOut, long bytesOut) {
    List<Slot> parameters = function(function).kernel.parameters();
    requireValid(index >= 0 && index < parameters.size());
    Host.setLong(offsetOut, parameters.get((int) index).start());
    Host.setLongIfWanted(bytesOut, parameters.get((int) index).bytes());
  }

  @DriverCall
  void cuFuncGetName(long nameOut, long function) {
    Host.setLong(nameOut, function(function).name.address());
  }

  @DriverCall(CONTEXT)
  void cuKernelGetFunction(long functionOut, long kernel) {
    Host.setLong(functionOut, functionOf(kernel));
  }

  @DriverCall
  void cuKernelGetAttribute(long valueOut, int attribute, long kernel, int device) {
    Context.requireDevice(device);
    cuFuncGetAttribute(valueOut, attribute, functionOf(kernel));
  }

  @DriverCall
  void cuKernelSetAttribute(int attribute, int value, long kernel, int device) {
    Context.requireDevice(device);
    cuFuncSetAttribute(functionOf(kernel), attribute, value);
  }

  @DriverCall
  void cuKernelSetCacheConfig(long kernel, int config, int device) {
    Context.requireDevice(device);
    cuFuncSetCacheConfig(functionOf(kernel), config);
  }

  @DriverCall
  void cuKernelGetParamInfo(long kernel, long index, long offsetOut, long bytesOut) {
    cuFuncGetParamInfo(functionOf(kernel), index, offsetOut, bytesOut);
  }

  @DriverCall
  void cuKernelGetName(long nameOut, long kernel) {
    cuFuncGetName(nameOut, functionOf(kernel));
  }

  @DriverCall
  void cuOccupancyMaxActiveBlocksPerMultiprocessor(
      long blocksOut, long function, int threads, long dynamicSharedBytes) {
    Host.setInt(blocksOut, activeBlocks(function(function), threads, dynamicSharedBytes));
  }

  @DriverCall
  void cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
      long blocksOut, long function, int threads, long dynamicSharedBytes, int flags) {
    requireValid(flags == 0 || flags == 1);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocksOut, function, threads, dynamicSharedBytes);
  }

  @DriverCall
  void cuOccupancyAvailableDynamicSMemPerBlock(
      long bytesOut, long handle, int blocks, int threads) {
    LoadedFunction function = function(handle);
    requireValid(blocks > 0 && blocks <= activeBlocks(function, threads, 0));
    int share = SHARED_BYTES_PER_MULTIPROCESSOR / blocks / SHARED_UNIT_BYTES * SHARED_UNIT_BYTES;
    Host.setLong(
        bytesOut,
        Math.min(share - function.kernel.staticSharedBytes(), function.maxDynamicSharedBytes()));
  }

  private static int activeBlocks(LoadedFunction function, int threads, long dynamicSharedBytes) {
    requireValid(threads > 0);
    if (threads > function.maxThreads()
        || Long.compareUnsigned(dynamicSharedBytes, function.maxDynamicSharedBytes()) > 0) {
      return 0;
    }
    int sharedBytes = function.kernel.staticSharedBytes() + (int) dynamicSharedBytes;
    int sharedUnits = Math.max(1, Math.ceilDiv(sharedBytes, SHARED_UNIT_BYTES));
    int byShared = SHARED_BYTES_PER_MULTIPROCESSOR / SHARED_UNIT_BYTES / sharedUnits;
    int byThreads = MAX_THREADS_PER_MULTIPROCESSOR / WARP_SIZE / Math.ceilDiv(threads, WARP_SIZE);
    return Math.min(MAX_BLOCKS_PER_MULTIPROCESSOR, Math.min(byShared, byThreads));
  }

  private LoadedFunction function(long handle) {
    return context.handles.get(handle, LoadedFunction.class);
  }

  private long functionOf(long kernel) {
    LoadedFunction function = function(kernel);
    DriverException.require(function.kernelHandle == kernel, Result.INVALID_HANDLE);
    return function.functionHandle;
  }
}
