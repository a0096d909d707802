package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Graph;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Graphs as wholes, and their edges. Every edge is of the default type. */
final class GraphCalls {
  private final Context context;

  GraphCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuGraphCreate(long graphOut, int flags) {
    requireValid(graphOut != 0 && flags == 0);
    Host.setLong(graphOut, new Graph(context.handles).handle());
  }

  @DriverCall
  void cuGraphDestroy(long graph) {
    graph(graph).destroy();
  }

  @DriverCall
  void cuGraphClone(long cloneOut, long graph) {
    requireValid(cloneOut != 0);
    Host.setLong(cloneOut, graph(graph).copy().handle());
  }

  @DriverCall
  void cuGraphNodeFindInClone(long nodeOut, long original, long clone) {
    Host.setLong(
        nodeOut,
        graph(clone)
            .copyOf(node(original))
            .orElseThrow(() -> new DriverException(Result.INVALID_VALUE))
            .handle());
  }

  @DriverCall
  void cuGraphDestroyNode(long node) {
    node(node).graph().remove(node(node));
  }

  @DriverCall
  void cuGraphGetNodes(long graph, long nodesOut, long countInOut) {
    list(graph(graph).nodes(), nodesOut, countInOut);
  }

  @DriverCall
  void cuGraphGetRootNodes(long graph, long nodesOut, long countInOut) {
    List<Graph.Node> nodes = graph(graph).nodes();
    list(
        nodes.stream().filter(node -> node.dependencies().isEmpty()).toList(),
        nodesOut,
        countInOut);
  }

  @DriverCall
  void cuGraphNodeGetDependencies_v2(long node, long nodesOut, long edgesOut, long countInOut) {
    clearEdges(edgesOut, countInOut);
    list(node(node).dependencies(), nodesOut, countInOut);
  }

  @DriverCall
  void cuGraphNodeGetDependentNodes_v2(long handle, long nodesOut, long edgesOut, long countInOut) {
    Graph.Node node = node(handle);
    clearEdges(edgesOut, countInOut);
    list(
        node.graph().nodes().stream().filter(each -> each.dependencies().contains(node)).toList(),
        nodesOut,
        countInOut);
  }

  @DriverCall
  void cuGraphGetEdges_v2(long graph, long fromOut, long toOut, long edgesOut, long countInOut) {
    List<Graph.Node> from = new ArrayList<>();
    List<Graph.Node> to = new ArrayList<>();
    for (Graph.Node node : graph(graph).nodes()) {
      from.addAll(node.dependencies());
      node.dependencies().forEach(_ -> to.add(node));
    }
    clearEdges(edgesOut, countInOut);
    list(from, fromOut, countInOut);
    list(to, toOut, countInOut);
  }

  @DriverCall
  void cuGraphAddDependencies_v2(long graph, long from, long to, long edges, long count) {
    setEdges(graph(graph), from, to, edges, count, true);
  }

  @DriverCall
  void cuGraphRemoveDependencies_v2(long graph, long from, long to, long edges, long count) {
    setEdges(graph(graph), from, to, edges, count, false);
  }

  /** Prints each node's type and edges, whatever the flags ask for. */
  @DriverCall
  void cuGraphDebugDotPrint(long graph, long path, int flags) {
    StringBuilder text = new StringBuilder("digraph dot {\n");
    List<Graph.Node> nodes = graph(graph).nodes();
    for (Graph.Node node : nodes) {
      int place = nodes.indexOf(node);
      text.append("node_%d[label=\"type %d\"];\n".formatted(place, node.operation().nodeType()));
      node.dependencies()
          .forEach(
              from -> text.append("node_%d -> node_%d;\n".formatted(nodes.indexOf(from), place)));
    }
    try {
      Files.writeString(Path.of(Host.getString(path)), text.append("}\n"));
    } catch (IOException e) {
      throw new DriverException(Result.OPERATING_SYSTEM, e.toString());
    }
  }

  private void setEdges(Graph graph, long from, long to, long edges, long count, boolean present) {
    for (long i = 0; i < count; i++) {
      NodeParameters.requirePlainEdge(edges, i);
      graph.setEdge(node(Host.getElement(from, i)), node(Host.getElement(to, i)), present);
    }
  }

  private static void clearEdges(long edgesOut, long countIn) {
    if (edgesOut != 0) {
      Host.at(edgesOut, Host.getLong(countIn) * Long.BYTES).fill((byte) 0);
    }
  }

  /** With no array, only counts. An array's spare entries are cleared. */
  private static void list(List<Graph.Node> nodes, long nodesOut, long countInOut) {
    long capacity = nodesOut == 0 ? nodes.size() : Host.getLong(countInOut);
    for (int i = 0; nodesOut != 0 && i < capacity; i++) {
      Host.setLong(nodesOut + (long) i * Long.BYTES, i < nodes.size() ? nodes.get(i).handle() : 0);
    }
    Host.setLong(countInOut, Math.min(capacity, nodes.size()));
  }

  private Graph graph(long handle) {
    return context.handles.get(handle, Graph.class);
  }

  private Graph.Node node(long handle) {
    return context.handles.get(handle, Graph.Node.class);
  }
}
