package dev.yonder.simulator.work;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.Handles;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Operations and the edges between them. Guarded by the driver's lock. */
public final class Graph {
  private final Handles handles;
  private final long handle;
  private final List<Node> nodes = new ArrayList<>();

  /** Two nodes are equal only if they are the same. */
  public static final class Node {
    private final Graph graph;
    private final long handle;
    private final Set<Node> dependencies;
    private final Map<Integer, byte[]> attributes = new HashMap<>();
    private Operation operation;
    private byte @Nullable [] description;
    private @Nullable Graph child;
    private @Nullable Node original;

    private Node(Graph graph, Operation operation, Collection<Node> dependencies) {
      this.graph = graph;
      this.operation = operation;
      this.dependencies = new LinkedHashSet<>(dependencies);
      this.handle = graph.handles.add(this);
    }

    public long handle() {
      return handle;
    }

    public Graph graph() {
      return graph;
    }

    /** Later changes to the node, or to the graph that it embeds, do not reach it. */
    public Operation operation() {
      return child == null ? operation : child.snapshot();
    }

    /** The bytes of the parameters that it was given, unless it was captured. */
    public Optional<byte[]> description() {
      return Optional.ofNullable(description);
    }

    public Optional<Graph> child() {
      return Optional.ofNullable(child);
    }

    public Map<Integer, byte[]> attributes() {
      return attributes;
    }

    public List<Node> dependencies() {
      return List.copyOf(dependencies);
    }

    public void set(Operation replacement, byte @Nullable [] given, @Nullable Graph embedded) {
      requireValid(replacement.nodeType() == operation.nodeType());
      child().ifPresent(Graph::destroy);
      operation = replacement;
      description = given;
      child = embedded;
    }

    private void destroy() {
      graph.handles.remove(handle, Node.class);
      child().ifPresent(Graph::destroy);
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
    requireValid(others.stream().allMatch(node -> node.graph.handle == handle));
  }

  public Node add(Operation operation, Collection<Node> dependencies) {
    requireOwn(dependencies);
    Node node = new Node(this, operation, dependencies);
    nodes.add(node);
    return node;
  }

  public void remove(Node node) {
    nodes.remove(node);
    nodes.forEach(other -> other.dependencies.remove(node));
    node.destroy();
  }

  /** Adds an edge that it lacks, or removes one that it has. */
  public void setEdge(Node from, Node to, boolean present) {
    requireOwn(List.of(from, to));
    requireValid(
        !from.equals(to) && (present ? to.dependencies.add(from) : to.dependencies.remove(from)));
  }

  public Graph copy() {
    Graph copy = new Graph(handles);
    Map<Node, Node> copies = new HashMap<>();
    for (Node node : nodes) {
      Node twin = copy.add(node.operation, List.of());
      twin.set(node.operation, node.description, node.child().map(Graph::copy).orElse(null));
      twin.attributes.putAll(node.attributes);
      twin.original = node;
      copies.put(node, twin);
    }
    copies.forEach(
        (node, twin) ->
            node.dependencies.stream().map(copies::get).forEach(twin.dependencies::add));
    return copy;
  }

  public Optional<Node> copyOf(Node original) {
    return nodes.stream().filter(node -> original.equals(node.original)).findFirst();
  }

  /** The nodes in an order in which they can run. A cycle is an invalid value. */
  public List<Node> inOrder() {
    Set<Node> ordered = new LinkedHashSet<>();
    while (ordered.size() < nodes.size()) {
      int before = ordered.size();
      for (Node node : nodes) {
        if (ordered.containsAll(node.dependencies)) {
          ordered.add(node);
        }
      }
      requireValid(ordered.size() > before);
    }
    return List.copyOf(ordered);
  }

  /** A copy that later changes to the graph do not reach. */
  public Operation.Sequence snapshot() {
    return new Operation.Sequence(inOrder().stream().map(Node::operation).toList());
  }

  public void destroy() {
    handles.remove(handle, Graph.class);
    nodes.forEach(Node::destroy);
  }
}
