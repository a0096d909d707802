package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;
import java.util.stream.IntStream;

/** Describes and launches kernels. For the executing thread. */
final class Launches implements Dispatcher.LaunchesCalls {
  private static final int CONFIG_BYTES = 56;
  private static final int TENSOR_MAP_BYTES = 128;
  private static final int REQUIRED_CLUSTER_WIDTH = 11;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final KernelCall call;
  private final Attributes attributes;
  private final long config;
  private final long out;

  Launches(
      Arena arena,
      Driver driver,
      Handles handles,
      Reply reply,
      KernelCall call,
      Attributes attributes) {
    this.attributes = attributes;
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.call = call;
    config = Native.allocate(arena, CONFIG_BYTES);
    out = Native.allocate(arena, 2 * Long.BYTES);
  }

  /** Replies with the name, the required cluster's three sizes, and each parameter's place. */
  @Override
  public int yoDescribeFunction(int function) {
    long real = handles.real(function);
    boolean isKernel = handles.kind(function) == Kind.KERNEL;
    check(isKernel ? driver.cuKernelGetName(out, real) : driver.cuFuncGetName(out, real));
    reply.addString(Native.getLong(out));
    for (int which = REQUIRED_CLUSTER_WIDTH; which < REQUIRED_CLUSTER_WIDTH + 3; which++) {
      int result =
          isKernel
              ? driver.cuKernelGetAttribute(out, which, real, Gpu.DEVICE)
              : driver.cuFuncGetAttribute(out, which, real);
      reply.add(result == CUDA_SUCCESS ? Native.getInt(out) : 0);
    }
    IntStream.Builder layout = IntStream.builder();
    for (int index = 0; index < KernelCall.MAX_PARAMETERS; index++) {
      int result =
          isKernel
              ? driver.cuKernelGetParamInfo(real, index, out, out + 8)
              : driver.cuFuncGetParamInfo(real, index, out, out + 8);
      if (result == CUDA_ERROR_INVALID_VALUE) {
        break;
      }
      check(result);
      layout.add(Native.getInt(out)).add(Native.getInt(out + 8));
      reply.add(Native.getLong(out));
      reply.add(Native.getLong(out + 8));
    }
    handles.setLayout(function, layout.build().toArray());
    return CUDA_SUCCESS;
  }

  @Override
  public int yoLaunch(
      int stream,
      long launch,
      int launchLength,
      long attributes,
      int attributesLength,
      long arguments,
      int argumentsLength) {
    call.wrap(launch, launchLength);
    call.useArguments(arguments, argumentsLength);
    long function = handles.real(call.function());
    if (attributesLength == 0) {
      return driver.cuLaunchKernel(
          function,
          call.shape(0),
          call.shape(1),
          call.shape(2),
          call.shape(3),
          call.shape(4),
          call.shape(5),
          call.shape(6),
          handles.real(stream),
          call.parameters(),
          call.extra());
    }
    configure(handles.real(stream), attributes, attributesLength);
    return this.attributes.conclude(
        driver.cuLaunchKernelEx(config, function, call.parameters(), call.extra()));
  }

  @Override
  public int yoMaxActiveClusters(long launch, int launchLength, long attributes, int length) {
    call.wrap(launch, launchLength);
    configure(0, attributes, length);
    reply.reserveSlots(1);
    return driver.cuOccupancyMaxActiveClusters(
        reply.slot(0), handles.real(call.function()), config);
  }

  @Override
  public int yoMaxClusterSize(long launch, int launchLength, long attributes, int length) {
    call.wrap(launch, launchLength);
    configure(0, attributes, length);
    reply.reserveSlots(1);
    return driver.cuOccupancyMaxPotentialClusterSize(
        reply.slot(0), handles.real(call.function()), config);
  }

  @Override
  public int cuTensorMapReplaceAddress(long map, int length, long address) {
    reply.reserveSlots(TENSOR_MAP_BYTES / Long.BYTES);
    Native.copy(map, reply.slot(0), TENSOR_MAP_BYTES);
    return driver.cuTensorMapReplaceAddress(reply.slot(0), address);
  }

  private void configure(long stream, long list, int length) {
    Native.copy(call.shape(), config, KernelCall.SHAPE_BYTES);
    Native.putLong(config + 32, stream);
    Native.putLong(config + 40, attributes.list(list, length));
    Native.putInt(config + 48, length / Attributes.BYTES);
  }
}
