package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;

/** Instantiates and updates graphs. A reply names a node by its place. For the executing thread. */
final class Execs implements Dispatcher.ExecsCalls {
  private static final long UPLOAD = 2;
  private static final long DEVICE_LAUNCH = 4;
  private static final int OUT_BYTES = 32;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final NodeParameters parameters;
  private final NodeLists lists;
  private final DriverValues driverValues;
  private final long out;

  Execs(
      Arena arena,
      Driver driver,
      Handles handles,
      Reply reply,
      NodeParameters parameters,
      NodeLists lists,
      DriverValues driverValues) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.parameters = parameters;
    this.lists = lists;
    this.driverValues = driverValues;
    out = Native.allocate(arena, OUT_BYTES);
  }

  /** Replies with the handle that kernels launch it by or 0, the outcome, and the node at fault. */
  @Override
  public int yoInstantiate(int exec, int graph, long flags) {
    require((flags & UPLOAD) == 0);
    Native.clear(out, OUT_BYTES);
    Native.putLong(out, flags);
    int result = driver.cuGraphInstantiateWithParams(handles.created(), handles.real(graph), out);
    boolean forKernels = result == CUDA_SUCCESS && (flags & DEVICE_LAUNCH) != 0;
    reply.add(forKernels ? Native.getLong(handles.created()) : 0);
    reply.add(Native.getInt(out + 24));
    reply.add(lists.placeOf(Native.getLong(out + 16), graph));
    if (forKernels) {
      driverValues.reveal("the handle of a graph that kernels may launch");
    }
    return result;
  }

  /** Replies with the outcome, the node at fault, and the start of the edge at fault. */
  @Override
  public int yoUpdateExec(int exec, int graph) {
    Native.clear(out, OUT_BYTES);
    int result = driver.cuGraphExecUpdate_v2(handles.real(exec), handles.real(graph), out);
    reply.add(Native.getInt(out));
    reply.add(lists.placeOf(Native.getLong(out + 8), graph));
    reply.add(lists.placeOf(Native.getLong(out + 16), graph));
    return result;
  }

  @Override
  public int yoSetKernelNode(
      int exec, int node, long launch, int launchLength, long arguments, int argumentsLength) {
    return driver.cuGraphExecKernelNodeSetParams_v2(
        handles.real(exec),
        handles.real(node),
        parameters.kernel(launch, launchLength, arguments, argumentsLength));
  }

  @Override
  public int yoUpdateNode(
      int exec,
      int node,
      int type,
      long description,
      int length,
      long arguments,
      int argumentsLength) {
    require(type != NodeParameters.CHILD && type != NodeParameters.CONDITIONAL);
    return driver.cuGraphExecNodeSetParams(
        handles.real(exec),
        handles.real(node),
        parameters.build(type, description, length, arguments, argumentsLength));
  }

  /** The next launch records these events, of which some may have been destroyed. */
  @Override
  public int yoGraphRecords(long events, int length) {
    for (int offset = 0; offset + Integer.BYTES <= length; offset += Integer.BYTES) {
      int event = Native.getInt(events + offset);
      if (handles.kind(event) == Kind.EVENT) {
        handles.setAge(event, 0);
      }
    }
    return CUDA_SUCCESS;
  }
}
