package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;

/**
 * Builds a CUgraphNodeParams from a node's description in a frame. For the executing thread.
 *
 * <p>A kernel is described by a {@link KernelCall}, a batch by its {@link MemoryOperations}, and a
 * copy by a box as {@link Reachable} reads it. The others are values of 8 bytes: a linear copy by
 * destination, source and size; a fill by destination, pitch, value, element size, width and
 * height; a host node by its token; an event node by its event; a child graph by its handle, and
 * then 1 if it is moved; a conditional node by its condition, its type, and a new handle for each
 * body.
 */
final class NodeParameters {
  static final int KERNEL = 0;
  static final int COPY = 1;
  static final int FILL = 2;
  static final int HOST = 3;
  static final int CHILD = 4;
  static final int EMPTY = 5;
  static final int WAIT_EVENT = 6;
  static final int RECORD_EVENT = 7;
  static final int BATCH = 12;
  static final int CONDITIONAL = 13;

  /** A CUDA_MEMCPY3D. */
  static final int BOX_BYTES = 200;

  private static final int BYTES = 256;
  private static final int MEMORY_UNIFIED = 4;

  private final long context;
  private final Handles handles;
  private final Reachable reachable;
  private final Callbacks callbacks;
  private final KernelCall call;
  private final MemoryOperations operations;
  private final Conditions conditions;
  private final long parameters;
  private final long body;

  NodeParameters(
      Arena arena,
      Gpu gpu,
      Handles handles,
      Reachable reachable,
      Callbacks callbacks,
      KernelCall call,
      MemoryOperations operations,
      Conditions conditions) {
    this.conditions = conditions;
    this.context = gpu.context();
    this.operations = operations;
    this.handles = handles;
    this.reachable = reachable;
    this.callbacks = callbacks;
    this.call = call;
    parameters = Native.allocate(arena, BYTES);
    body = parameters + 16;
  }

  long build(int type, long description, int length, long arguments, int argumentsLength) {
    Native.clear(parameters, BYTES);
    Native.putInt(parameters, type);
    switch (type) {
      case KERNEL -> kernel(description, length, arguments, argumentsLength);
      case COPY -> {
        Native.putLong(body + 8, context);
        if (length == BOX_BYTES) {
          reachable.copy3D(description, body + 16);
        } else {
          copy(values(description, length, 3));
        }
      }
      case FILL -> fill(values(description, length, 6));
      case HOST -> {
        Native.putLong(body, callbacks.callbackFunction());
        Native.putLong(body + 8, Native.getLong(values(description, length, 1)));
      }
      case CHILD -> child(description, length);
      case WAIT_EVENT, RECORD_EVENT -> {
        int event = Native.getInt(values(description, length, 1));
        Native.putLong(body, handles.real(handles.require(event, Kind.EVENT)));
      }
      case BATCH -> {
        Native.putLong(body, context);
        Native.putInt(body + 8, length / MemoryOperations.BYTES);
        Native.putLong(body + 16, operations.translate(description, length));
      }
      case CONDITIONAL -> conditional(description, length);
      case EMPTY -> require(length == 0);
      default -> throw new CudaException(Results.CUDA_ERROR_NOT_SUPPORTED);
    }
    return parameters;
  }

  /** After the driver has taken what was last built: the graphs that end with the node. */
  void bindGraphs(int node, int type, long description, int length) {
    if (type == CHILD && length > Long.BYTES) {
      handles.adopt(node, Native.getInt(description));
    }
    for (int offset = 16; type == CONDITIONAL && offset < length; offset += Long.BYTES) {
      int graph = Native.getInt(description + offset);
      handles.requireVacant(graph);
      handles.bind(
          graph, Kind.GRAPH, Native.getLong(Native.getLong(body + 16) + offset - 16), node);
    }
  }

  /** Builds just a CUDA_KERNEL_NODE_PARAMS. */
  long kernel(long launch, int length, long arguments, int argumentsLength) {
    call.wrap(launch, length);
    call.useArguments(arguments, argumentsLength);
    long real = handles.real(call.function());
    boolean isKernel = handles.kind(call.function()) == Kind.KERNEL;
    Native.putLong(body, isKernel ? 0 : real);
    Native.copy(call.shape(), body + 8, KernelCall.SHAPE_BYTES);
    Native.putLong(body + 40, call.parameters());
    Native.putLong(body + 48, call.extra());
    Native.putLong(body + 56, isKernel ? real : 0);
    Native.putLong(body + 64, isKernel ? context : 0);
    return body;
  }

  private void child(long description, int length) {
    boolean moved = length > Long.BYTES;
    int graph =
        handles.require(Native.getInt(values(description, length, moved ? 2 : 1)), Kind.GRAPH);
    require(!moved || (handles.owner(graph) == 0 && handles.root(handles.used(0)) != graph));
    Native.putLong(body, handles.real(graph));
    Native.putInt(body + 8, moved ? 1 : 0);
  }

  private void conditional(long description, int length) {
    require(length % Long.BYTES == 0 && length > 16);
    Native.putLong(body, conditions.require(Native.getLong(description)));
    Native.putInt(body + 8, Native.getInt(description + 8));
    Native.putInt(body + 12, length / Long.BYTES - 2);
    Native.putLong(body + 24, context);
  }

  private void copy(long values) {
    long size = Native.getLong(values + 16);
    long destination = reachable.require(Native.getLong(values), size, 1);
    long source = reachable.require(Native.getLong(values + 8), size, 1);
    long copy = body + 16; // CUDA_MEMCPY3D
    Native.putInt(copy + 32, MEMORY_UNIFIED);
    Native.putLong(copy + 48, source);
    Native.putInt(copy + 120, MEMORY_UNIFIED);
    Native.putLong(copy + 136, destination);
    Native.putLong(copy + 176, size);
    Native.putLong(copy + 184, 1);
    Native.putLong(copy + 192, 1);
  }

  private void fill(long values) {
    long destination = Native.getLong(values);
    long pitch = Native.getLong(values + 8);
    int elementBytes = Native.getInt(values + 24);
    long width = Native.getLong(values + 32);
    long height = Native.getLong(values + 40);
    require(elementBytes > 0 && height > 0 && height <= Integer.MAX_VALUE);
    require(height == 1 || (pitch >= 0 && pitch <= Integer.MAX_VALUE));
    reachable.require(destination, width, elementBytes);
    Native.putLong(
        body, reachable.require(destination, (height - 1) * pitch + width * elementBytes, 1));
    Native.putLong(body + 8, pitch);
    Native.putInt(body + 16, Native.getInt(values + 16));
    Native.putInt(body + 20, elementBytes);
    Native.putLong(body + 24, width);
    Native.putLong(body + 32, height);
    Native.putLong(body + 40, context);
  }

  private static long values(long description, int length, int count) {
    require(length == count * Long.BYTES);
    return description;
  }
}
