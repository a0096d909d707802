package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Handles;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * Operations and the edges between them. A node depends only on earlier ones, so the order of
 * adding is an order in which they can run. Guarded by the driver's lock.
 */
public final class Graph {
  private final Handles handles;
  private final long handle;
  private final List<Node> nodes = new ArrayList<>();

  /** Two nodes are equal only if they are the same. */
  public static final class Node {
    private final Graph graph;
    private final long handle;
    private final Operation operation;
    private final List<Node> dependencies;

    private Node(Graph graph, Operation operation, Collection<Node> dependencies) {
      this.graph = graph;
      this.operation = operation;
      this.dependencies = List.copyOf(dependencies);
      this.handle = graph.handles.add(this);
    }

    public long handle() {
      return handle;
    }

    public Operation operation() {
      return operation;
    }

    public List<Node> dependencies() {
      return dependencies;
    }
  }

  public Graph(Handles handles) {
    this.handles = handles;
    this.handle = handles.add(this);
  }

  public long handle() {
    return handle;
  }

  public List<Node> nodes() {
    return List.copyOf(nodes);
  }

  public void requireOwn(Collection<Node> others) {
    DriverException.requireValid(others.stream().allMatch(node -> node.graph.handle == handle));
  }

  public Node add(Operation operation, Collection<Node> dependencies) {
    requireOwn(dependencies);
    Node node = new Node(this, operation, dependencies);
    nodes.add(node);
    return node;
  }

  /** A copy that later changes to the graph do not reach. */
  public Operation.Sequence snapshot() {
    return new Operation.Sequence(nodes.stream().map(Node::operation).toList());
  }

  public void destroy() {
    handles.remove(handle, Graph.class);
    nodes.forEach(node -> handles.remove(node.handle, Node.class));
  }
}
