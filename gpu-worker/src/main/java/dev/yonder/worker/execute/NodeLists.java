package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/**
 * Lists nodes, and gives handles to those that the driver made. For the executing thread.
 *
 * <p>A reply has the number of listed nodes that had no handle. If the client sent that many fresh
 * ones, they are bound in order, and each node's handle and edge follow.
 */
final class NodeLists implements Dispatcher.NodeListsCalls {
  private static final int ALL = 0;
  private static final int ROOTS = 1;
  private static final int CAPTURE_DEPENDENCIES = 2;
  private static final int EDGES = 3;
  private static final int DEPENDENCIES = 4;
  private static final int DEPENDENTS = 5;
  private static final int IN_CLONE = 6;

  private record Listed(long node, long edge) {}

  /** A call of the driver that fills up to three arrays, or only counts if they are null. */
  private interface Query {
    int ask(long nodes, long others, long edges, long count);
  }

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final long out;

  NodeLists(Arena arena, Driver driver, Handles handles, Reply reply) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    out = Native.allocate(arena, 4 * Long.BYTES);
  }

  /** The place of one of the driver's nodes among its graph's, or -1. */
  int placeOf(long node, int graph) {
    return node == 0 ? -1 : all(handles.real(graph)).indexOf(new Listed(node, 0));
  }

  @Override
  public int yoListNodes(int graph, int listing, int stream, long fresh, int length) {
    long real = handles.real(graph);
    List<Listed> listed =
        switch (listing) {
          case ALL -> all(real);
          case ROOTS ->
              list(false, (nodes, _, _, count) -> driver.cuGraphGetRootNodes(real, nodes, count));
          case CAPTURE_DEPENDENCIES -> captureDependencies(handles.real(stream));
          case EDGES ->
              list(
                  true,
                  (from, to, edges, count) ->
                      driver.cuGraphGetEdges_v2(real, from, to, edges, count));
          default -> throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
        };
    return name(graph, listed, fresh, length);
  }

  @Override
  public int yoListRelatedNodes(int graph, int listing, int node, long fresh, int length) {
    long real = handles.real(node);
    require(listing == IN_CLONE || handles.owner(node) == graph);
    List<Listed> listed =
        switch (listing) {
          case DEPENDENCIES ->
              list(
                  false,
                  (nodes, _, edges, count) ->
                      driver.cuGraphNodeGetDependencies_v2(real, nodes, edges, count));
          case DEPENDENTS ->
              list(
                  false,
                  (nodes, _, edges, count) ->
                      driver.cuGraphNodeGetDependentNodes_v2(real, nodes, edges, count));
          case IN_CLONE -> {
            check(driver.cuGraphNodeFindInClone(out, real, handles.real(graph)));
            yield List.of(new Listed(Native.getLong(out), 0));
          }
          default -> throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
        };
    return name(graph, listed, fresh, length);
  }

  private int name(int graph, List<Listed> listed, long fresh, int length) {
    List<Long> unnamed =
        listed.stream()
            .map(Listed::node)
            .filter(node -> handles.of(node, Kind.NODE) == 0)
            .distinct()
            .toList();
    reply.add(unnamed.size());
    if (unnamed.size() <= length / Integer.BYTES) {
      for (int index = 0; index < unnamed.size(); index++) {
        int handle = Native.getInt(fresh + (long) index * Integer.BYTES);
        handles.requireVacant(handle);
        handles.bind(handle, Kind.NODE, unnamed.get(index), graph);
      }
      for (Listed each : listed) {
        reply.add(handles.of(each.node, Kind.NODE));
        reply.add(each.edge);
      }
    }
    return CUDA_SUCCESS;
  }

  private List<Listed> all(long graph) {
    return list(false, (nodes, _, _, count) -> driver.cuGraphGetNodes(graph, nodes, count));
  }

  private List<Listed> list(boolean inPairs, Query query) {
    check(query.ask(0, 0, 0, out));
    long count = Native.getLong(out);
    if (count == 0) {
      return List.of();
    }
    try (Arena arena = Arena.ofConfined()) {
      long nodes = Native.allocate(arena, 3 * count * Long.BYTES);
      long others = nodes + count * Long.BYTES;
      long edges = others + count * Long.BYTES;
      check(query.ask(nodes, others, edges, out));
      return read(nodes, inPairs ? others : 0, edges, count);
    }
  }

  private List<Listed> captureDependencies(long stream) {
    Native.clear(out, 4 * Long.BYTES);
    check(driver.cuStreamGetCaptureInfo_v3(stream, out, 0, 0, out + 8, out + 16, out + 24));
    return read(Native.getLong(out + 8), 0, Native.getLong(out + 16), Native.getLong(out + 24));
  }

  private static List<Listed> read(long nodes, long others, long edges, long count) {
    List<Listed> listed = new ArrayList<>();
    for (long offset = 0; offset < count * Long.BYTES; offset += Long.BYTES) {
      long edge = edges == 0 ? 0 : Native.getLong(edges + offset);
      listed.add(new Listed(Native.getLong(nodes + offset), edge));
      if (others != 0) {
        listed.add(new Listed(Native.getLong(others + offset), edge));
      }
    }
    return listed;
  }
}
