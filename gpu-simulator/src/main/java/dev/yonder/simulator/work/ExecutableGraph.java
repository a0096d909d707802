package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** An instantiated graph. An update reaches only later launches. Guarded by the driver's lock. */
public final class ExecutableGraph {
  private final Map<Graph.Node, Operation> operations = new LinkedHashMap<>();
  private CompletableFuture<?> lastLaunch = CompletableFuture.completedFuture(null);

  public ExecutableGraph(Graph graph) {
    graph.nodes().forEach(node -> operations.put(node, node.operation()));
  }

  public void update(Graph.Node node, Operation replacement) {
    Operation old = operations.get(node);
    DriverException.requireValid(old != null && isSameShape(old, replacement));
    operations.put(node, replacement);
  }

  /** Launches of one graph never overlap, whichever streams they are in. */
  public void launch(Streams streams, Stream stream) {
    streams.requireNotCapturing(stream);
    stream.waitFor(lastLaunch);
    lastLaunch = streams.submit(stream, new Operation.Sequence(List.copyOf(operations.values())));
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
