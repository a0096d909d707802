package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.util.List;

/** Captures and builds graphs. For the executing thread. */
final class Graphs implements Dispatcher.GraphsCalls {
  private static final int CAPTURE_MODE_RELAXED = 2;
  private static final int SET_DEPENDENCIES = 1;
  private static final int EDGE_BYTES = 8;

  private record Listing(long nodes, long edges, long count) {}

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final NodeParameters parameters;
  private final Attributes attributes;
  private final long out;

  Graphs(
      Arena arena,
      Driver driver,
      Handles handles,
      Reply reply,
      NodeParameters parameters,
      Attributes attributes) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.parameters = parameters;
    this.attributes = attributes;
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

  @Override
  public int yoSetCaptureDependencies(
      int stream, long dependencies, int length, long edges, int edgesLength, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      Listing after = translate(arena, dependencies, length, edges, edgesLength);
      return driver.cuStreamUpdateCaptureDependencies_v2(
          handles.real(stream), after.nodes, after.edges, after.count, flags);
    }
  }

  @Override
  public int yoCaptureEmptyNode(int node, int graph, int stream) {
    long real = handles.real(stream);
    Native.clear(out, 4 * Long.BYTES);
    check(driver.cuStreamGetCaptureInfo_v3(real, out, 0, 0, out + 8, out + 16, out + 24));
    check(
        driver.cuGraphAddNode_v2(
            handles.created(),
            handles.real(graph),
            Native.getLong(out + 8),
            0,
            Native.getLong(out + 24),
            parameters.build(NodeParameters.EMPTY, 0, 0, 0, 0)));
    return driver.cuStreamUpdateCaptureDependencies_v2(
        real, handles.created(), 0, 1, SET_DEPENDENCIES);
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
      check(
          driver.cuGraphAddNode_v2(
              handles.created(),
              handles.real(graph),
              after.nodes,
              after.edges,
              after.count,
              parameters.build(type, description, descriptionLength, arguments, argumentsLength)));
    }
    parameters.bindGraphs(node, type, description, descriptionLength);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoSetNode(
      int node, int type, long description, int length, long arguments, int argumentsLength) {
    require(type != NodeParameters.CHILD && type != NodeParameters.CONDITIONAL);
    return driver.cuGraphNodeSetParams(
        handles.real(node),
        parameters.build(type, description, length, arguments, argumentsLength));
  }

  /** The handles of the graph that the node had, and of its nodes, end. */
  @Override
  public int yoSetChildNode(int node, int type, long description, int length) {
    require(type == NodeParameters.CHILD);
    check(
        driver.cuGraphNodeSetParams(
            handles.real(node), parameters.build(type, description, length, 0, 0)));
    List.copyOf(handles.children(node)).forEach(handles::forget);
    parameters.bindGraphs(node, type, description, length);
    return CUDA_SUCCESS;
  }

  @Override
  public int cuGraphKernelNodeSetAttribute(int node, int attribute, long value, int length) {
    return attributes.conclude(
        driver.cuGraphKernelNodeSetAttribute(
            handles.real(node), attribute, attributes.value(attribute, value)));
  }

  @Override
  public int yoChangeEdges(
      int graph,
      int add,
      long from,
      int fromLength,
      long to,
      int toLength,
      long edges,
      int edgesLength) {
    require(fromLength == toLength);
    try (Arena arena = Arena.ofConfined()) {
      Listing starts = translate(arena, from, fromLength, edges, edgesLength);
      long ends = translate(arena, to, toLength, 0, 0).nodes;
      long real = handles.real(graph);
      return add != 0
          ? driver.cuGraphAddDependencies_v2(real, starts.nodes, ends, starts.edges, starts.count)
          : driver.cuGraphRemoveDependencies_v2(
              real, starts.nodes, ends, starts.edges, starts.count);
    }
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
