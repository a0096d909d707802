package dev.yonder.simulator.work;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** An instantiated graph. An update reaches only later launches. Guarded by the driver's lock. */
public final class ExecutableGraph {
  private static final int TOPOLOGY_CHANGED = 2;
  private static final int TYPE_CHANGED = 3;

  /** Why a graph cannot update this one, as a CUgraphExecUpdateResult, and its node at fault. */
  public record Mismatch(int reason, long node) {}

  private final Map<Graph.Node, Operation> operations = new LinkedHashMap<>();
  private final Set<Graph.Node> disabled = new HashSet<>();
  private final List<List<Integer>> topology;
  private final long flags;
  private CompletableFuture<?> lastLaunch = CompletableFuture.completedFuture(null);

  public ExecutableGraph(Graph graph, long flags) {
    this.flags = flags;
    graph.inOrder().forEach(node -> operations.put(node, node.operation()));
    topology = topology(graph.inOrder());
  }

  public long flags() {
    return flags;
  }

  public void update(Graph.Node node, Operation replacement) {
    Operation old = operations.get(node);
    requireValid(old != null && isSameShape(old, replacement));
    operations.put(node, replacement);
  }

  /** Takes the operations of a graph of the same shape, or else changes nothing. */
  public Optional<Mismatch> update(Graph graph) {
    List<Graph.Node> nodes = graph.inOrder();
    if (!topology(nodes).equals(topology)) {
      return Optional.of(new Mismatch(TOPOLOGY_CHANGED, 0));
    }
    List<Operation> present = List.copyOf(operations.values());
    for (int i = 0; i < nodes.size(); i++) {
      if (!isSameShape(present.get(i), nodes.get(i).operation())) {
        return Optional.of(new Mismatch(TYPE_CHANGED, nodes.get(i).handle()));
      }
    }
    List<Graph.Node> own = List.copyOf(operations.keySet());
    IntStream.range(0, own.size())
        .forEach(i -> operations.put(own.get(i), nodes.get(i).operation()));
    return Optional.empty();
  }

  public boolean isEnabled(Graph.Node node) {
    Operation operation = operations.get(node);
    requireValid(operation != null && operation.nodeType() <= Operation.Fill.NODE_TYPE);
    return !disabled.contains(node);
  }

  public void setEnabled(Graph.Node node, boolean enabled) {
    if (isEnabled(node) && !enabled) {
      disabled.add(node);
    } else if (enabled) {
      disabled.remove(node);
    }
  }

  /** Launches of one graph never overlap, whichever streams they are in. */
  public void launch(Streams streams, Stream stream) {
    streams.requireNotCapturing(stream);
    stream.waitFor(lastLaunch);
    List<Operation> run = new ArrayList<>();
    operations.forEach(
        (node, operation) -> {
          if (!disabled.contains(node)) {
            append(streams, stream, operation, run);
          }
        });
    submit(streams, stream, run);
  }

  private void append(Streams streams, Stream stream, Operation operation, List<Operation> run) {
    switch (operation) {
      case Operation.Sequence(List<Operation> inner) ->
          inner.forEach(each -> append(streams, stream, each, run));
      case EventOperation(Event event, long _, boolean records) -> {
        submit(streams, stream, run);
        if (records) {
          streams.record(event, stream);
        } else {
          streams.waitFor(stream, event);
        }
      }
      default -> run.add(operation);
    }
  }

  private void submit(Streams streams, Stream stream, List<Operation> run) {
    lastLaunch = streams.submit(stream, new Operation.Sequence(List.copyOf(run)));
    run.clear();
  }

  private static List<List<Integer>> topology(List<Graph.Node> nodes) {
    Map<Graph.Node, Integer> places = new HashMap<>();
    nodes.forEach(node -> places.put(node, places.size()));
    return nodes.stream()
        .map(node -> node.dependencies().stream().map(places::get).toList())
        .toList();
  }

  private static boolean isSameShape(Operation a, Operation b) {
    if (a instanceof Operation.Sequence(List<Operation> first)
        && b instanceof Operation.Sequence(List<Operation> second)) {
      return first.size() == second.size()
          && IntStream.range(0, first.size())
              .allMatch(i -> isSameShape(first.get(i), second.get(i)));
    }
    return a.nodeType() == b.nodeType();
  }
}
