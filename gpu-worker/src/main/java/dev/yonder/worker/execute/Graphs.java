package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;

/** Captures, builds and updates graphs. For the executing thread. */
final class Graphs implements Dispatcher.GraphsCalls {
  private static final int CAPTURE_MODE_RELAXED = 2;
  private static final int EDGE_BYTES = 8;
  private static final int LIST_ROOTS = 1;
  private static final int LIST_CAPTURE_DEPENDENCIES = 2;

  private record Listing(long nodes, long edges, long count) {}

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final NodeParameters parameters;
  private final long out;

  Graphs(Arena arena, Driver driver, Handles handles, Reply reply, NodeParameters parameters) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.parameters = parameters;
    out = Native.allocate(arena, 4 * Long.BYTES);
  }

  @Override
  public int yoBeginCapture(int graph, int stream) {
    check(driver.cuStreamBeginCapture_v2(handles.real(stream), CAPTURE_MODE_RELAXED));
    return driver.cuStreamGetCaptureInfo_v3(
        handles.real(stream), out, 0, handles.created(), 0, 0, 0);
  }

  @Override
  public int yoBeginCaptureToGraph(
      int graph, int stream, long dependencies, int length, long edges, int edgesLength) {
    try (Arena arena = Arena.ofConfined()) {
      Listing after = translate(arena, dependencies, length, edges, edgesLength);
      return driver.cuStreamBeginCaptureToGraph(
          handles.real(stream),
          handles.real(graph),
          after.nodes,
          after.edges,
          after.count,
          CAPTURE_MODE_RELAXED);
    }
  }

  /** A capture that made its own graph, and that failed on either side, leaves none behind. */
  @Override
  public int yoEndCapture(int graph, int stream, int owned, int discard) {
    int result = driver.cuStreamEndCapture(handles.real(stream), out);
    if (owned != 0 && (result != CUDA_SUCCESS || discard != 0 || reply.wasFailure())) {
      if (result == CUDA_SUCCESS) {
        driver.cuGraphDestroy(Native.getLong(out));
      }
      handles.forget(graph);
    }
    return result;
  }

  /**
   * Replies with the number of listed nodes that had no handle. If the client sent that many fresh
   * ones, they are bound in order, and each node's handle and edge follow.
   */
  @Override
  public int yoListNodes(int graph, int listing, int stream, long fresh, int freshLength) {
    Map<Long, Integer> known = new HashMap<>();
    handles.children(graph).forEach(node -> known.put(handles.real(node), node));
    try (Arena arena = Arena.ofConfined()) {
      Listing list =
          listing == LIST_CAPTURE_DEPENDENCIES
              ? captureDependencies(handles.real(stream))
              : nodes(arena, handles.real(graph), listing == LIST_ROOTS);
      long unnamed = 0;
      for (long index = 0; index < list.count; index++) {
        unnamed += known.containsKey(Native.getLong(list.nodes + index * Long.BYTES)) ? 0 : 1;
      }
      reply.add(unnamed);
      if (unnamed > freshLength / Integer.BYTES) {
        return CUDA_SUCCESS;
      }
      long next = fresh;
      for (long index = 0; index < list.count; index++) {
        long real = Native.getLong(list.nodes + index * Long.BYTES);
        Integer node = known.get(real);
        if (node == null) {
          node = Native.getInt(next);
          next += Integer.BYTES;
          handles.requireVacant(node);
          handles.bind(node, Kind.NODE, real, graph);
        }
        reply.add(node);
        reply.add(list.edges == 0 ? 0 : Native.getLong(list.edges + index * EDGE_BYTES));
      }
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoAddNode(
      int node,
      int graph,
      int type,
      long dependencies,
      int dependenciesLength,
      long edges,
      int edgesLength,
      long description,
      int descriptionLength,
      long arguments,
      int argumentsLength) {
    try (Arena arena = Arena.ofConfined()) {
      Listing after = translate(arena, dependencies, dependenciesLength, edges, edgesLength);
      return driver.cuGraphAddNode_v2(
          handles.created(),
          handles.real(graph),
          after.nodes,
          after.edges,
          after.count,
          parameters.build(type, description, descriptionLength, arguments, argumentsLength));
    }
  }

  @Override
  public int yoSetKernelNode(
      int exec, int node, long launch, int launchLength, long arguments, int argumentsLength) {
    return driver.cuGraphExecKernelNodeSetParams_v2(
        handles.real(exec),
        handles.real(node),
        parameters.kernel(launch, launchLength, arguments, argumentsLength));
  }

  private Listing captureDependencies(long stream) {
    Native.clear(out, 4 * Long.BYTES);
    check(driver.cuStreamGetCaptureInfo_v3(stream, out, 0, 0, out + 8, out + 16, out + 24));
    return new Listing(Native.getLong(out + 8), Native.getLong(out + 16), Native.getLong(out + 24));
  }

  private Listing nodes(Arena arena, long graph, boolean roots) {
    check(listInto(graph, roots, 0));
    long count = Native.getLong(out);
    long nodes = Native.allocate(arena, count * Long.BYTES);
    if (count > 0) {
      check(listInto(graph, roots, nodes));
    }
    return new Listing(nodes, 0, count);
  }

  private int listInto(long graph, boolean roots, long nodes) {
    return roots
        ? driver.cuGraphGetRootNodes(graph, nodes, out)
        : driver.cuGraphGetNodes(graph, nodes, out);
  }

  private Listing translate(Arena arena, long nodes, int length, long edges, int edgesLength) {
    long count = length / Integer.BYTES;
    require(edgesLength == 0 || edgesLength == count * EDGE_BYTES);
    long real = Native.allocate(arena, count * Long.BYTES);
    for (long index = 0; index < count; index++) {
      int node = handles.require(Native.getInt(nodes + index * Integer.BYTES), Kind.NODE);
      Native.putLong(real + index * Long.BYTES, handles.real(node));
    }
    return new Listing(count == 0 ? 0 : real, edgesLength == 0 ? 0 : edges, count);
  }
}
