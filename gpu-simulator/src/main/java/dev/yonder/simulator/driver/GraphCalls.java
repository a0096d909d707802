package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.work.ExecutableGraph;
import dev.yonder.simulator.work.Graph;
import dev.yonder.simulator.work.Operation;
import java.util.List;

/** Building, instantiating, updating and launching graphs. */
final class GraphCalls {
  /** Freeing memory nodes at launch and using node priorities, neither of which exists here. */
  private static final long HARMLESS_FLAGS = 0x1 | 0x8;

  private final Context context;
  private final NodeParameters parameters;

  GraphCalls(Context context) {
    this.context = context;
    this.parameters = new NodeParameters(context);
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
  void cuGraphNodeGetType(long node, long typeOut) {
    Host.setInt(typeOut, node(node).operation().nodeType());
  }

  @DriverCall
  void cuGraphAddNode_v2(
      long nodeOut, long graph, long dependencies, long edges, long count, long description) {
    List<Graph.Node> after = parameters.dependencies(dependencies, edges, count);
    add(nodeOut, graph, parameters.operation(description), after);
  }

  @DriverCall
  void cuGraphAddChildGraphNode(
      long nodeOut, long graph, long dependencies, long count, long child) {
    add(nodeOut, graph, graph(child).snapshot(), parameters.dependencies(dependencies, 0, count));
  }

  @DriverCall
  void cuGraphInstantiateWithFlags(long executableOut, long graph, long flags) {
    requireValid(executableOut != 0);
    if ((flags & ~HARMLESS_FLAGS) != 0) {
      throw DriverException.unsupported("instantiating with the flags 0x%x".formatted(flags));
    }
    Host.setLong(executableOut, context.handles.add(new ExecutableGraph(graph(graph))));
  }

  /** An instantiated graph is already where it runs, so this only checks its handles. */
  @DriverCall
  void cuGraphUpload(long executable, long stream) {
    executable(executable);
    context.streams.requireNotCapturing(context.stream(stream));
  }

  @DriverCall
  void cuGraphLaunch(long executable, long stream) {
    executable(executable).launch(context.streams, context.stream(stream));
  }

  @DriverCall
  void cuGraphExecDestroy(long executable) {
    context.handles.remove(executable, ExecutableGraph.class);
  }

  @DriverCall
  void cuGraphExecKernelNodeSetParams_v2(long executable, long node, long description) {
    executable(executable).update(node(node), parameters.kernel(description));
  }

  @DriverCall
  void cuGraphExecChildGraphNodeSetParams(long executable, long node, long child) {
    executable(executable).update(node(node), graph(child).snapshot());
  }

  private void add(long nodeOut, long graph, Operation operation, List<Graph.Node> after) {
    requireValid(nodeOut != 0);
    Host.setLong(nodeOut, graph(graph).add(operation, after).handle());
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

  private ExecutableGraph executable(long handle) {
    return context.handles.get(handle, ExecutableGraph.class);
  }
}
