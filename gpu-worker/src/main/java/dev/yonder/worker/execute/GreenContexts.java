package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;

/**
 * Makes green contexts from recipes: a source, which is the device (0) or a green context, and how
 * to split its multiprocessors. With no groups it is not split. For the executing thread.
 */
final class GreenContexts implements Dispatcher.GreenContextsCalls {
  private static final int RESOURCE_BYTES = 144;
  private static final int MULTIPROCESSORS = 1;
  private static final int MAX_GROUPS = 1024;
  private static final int DEFAULT_STREAM = 1;
  private static final int NON_BLOCKING = 1;

  /** The groups, and then the remainder. */
  private record Split(long resources, int count) {
    long at(int index) {
      return resources + (long) index * RESOURCE_BYTES;
    }
  }

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;

  GreenContexts(Driver driver, Handles handles, Reply reply) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
  }

  @Override
  public int yoDescribeResource(int source) {
    try (Arena arena = Arena.ofConfined()) {
      describe(whole(arena, source));
    }
    return CUDA_SUCCESS;
  }

  /** Replies with the number of groups and, if any were asked for, each and the remainder. */
  @Override
  public int yoSplitResource(int source, int groups, int flags, int least) {
    try (Arena arena = Arena.ofConfined()) {
      Split split = split(arena, source, groups, flags, least);
      reply.add(split.count);
      for (int index = 0; groups != 0 && index <= split.count; index++) {
        describe(split.at(index));
      }
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoCreateGreenContext(
      int green, int source, int groups, int flags, int least, long chosen, int length) {
    int count = length / Integer.BYTES;
    require(count > 0 && count <= MAX_GROUPS);
    try (Arena arena = Arena.ofConfined()) {
      Split split =
          groups == 0
              ? new Split(whole(arena, source), 0)
              : split(arena, source, groups, flags, least);
      long resources = Native.allocate(arena, (long) count * RESOURCE_BYTES);
      for (long index = 0; index < count; index++) {
        int group = Native.getInt(chosen + index * Integer.BYTES);
        require(group >= 0 && group <= split.count);
        Native.copy(split.at(group), resources + index * RESOURCE_BYTES, RESOURCE_BYTES);
      }
      long description = Native.allocate(arena, Long.BYTES);
      check(driver.cuDevResourceGenerateDesc(description, resources, count));
      return driver.cuGreenCtxCreate(
          handles.created(), Native.getLong(description), Gpu.DEVICE, DEFAULT_STREAM);
    }
  }

  @Override
  public int yoDestroyGreenContext(int green) {
    return driver.cuGreenCtxDestroy(handles.real(green));
  }

  @Override
  public int yoCreateGreenStream(int stream, int green, int priority) {
    return driver.cuGreenCtxStreamCreate(
        handles.created(), handles.real(green), NON_BLOCKING, priority);
  }

  private long whole(Arena arena, int source) {
    long resource = Native.allocate(arena, RESOURCE_BYTES);
    check(
        source == 0
            ? driver.cuDeviceGetDevResource(Gpu.DEVICE, resource, MULTIPROCESSORS)
            : driver.cuGreenCtxGetDevResource(
                handles.real(handles.require(source, Kind.GREEN)), resource, MULTIPROCESSORS));
    return resource;
  }

  private Split split(Arena arena, int source, int groups, int flags, int least) {
    int room = (int) Math.min(Integer.toUnsignedLong(groups), MAX_GROUPS);
    long resources = Native.allocate(arena, (room + 1L) * RESOURCE_BYTES);
    long remainder = Native.allocate(arena, RESOURCE_BYTES);
    long count = Native.allocate(arena, Integer.BYTES);
    Native.putInt(count, room);
    check(
        driver.cuDevSmResourceSplitByCount(
            room == 0 ? 0 : resources,
            count,
            whole(arena, source),
            room == 0 ? 0 : remainder,
            flags,
            least));
    Split split = new Split(resources, Native.getInt(count));
    if (room != 0) {
      Native.copy(remainder, split.at(split.count), RESOURCE_BYTES);
    }
    return split;
  }

  private void describe(long resource) {
    reply.add(Native.getInt(resource));
    for (int offset = 96; offset < 108; offset += Integer.BYTES) {
      reply.add(Native.getInt(resource + offset));
    }
  }
}
