package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Work of one or more streams that goes into a graph. Guarded by the driver's lock. */
public final class Capture {
  private final long id;
  private final Graph graph;
  private final boolean ownsGraph;
  private final Stream origin;

  /** For each stream that takes part, the nodes that its next one will depend on. */
  private final Map<Stream, Set<Graph.Node>> frontiers = new HashMap<>();

  private boolean invalidated;

  Capture(long id, Graph graph, boolean ownsGraph, Stream origin) {
    this.id = id;
    this.graph = graph;
    this.ownsGraph = ownsGraph;
    this.origin = origin;
  }

  public long id() {
    return id;
  }

  public Graph graph() {
    return graph;
  }

  public boolean isInvalidated() {
    return invalidated;
  }

  public Set<Graph.Node> frontier(Stream stream) {
    return Collections.unmodifiableSet(frontiers.getOrDefault(stream, Set.of()));
  }

  Set<Stream> streams() {
    return frontiers.keySet();
  }

  void join(Stream stream, Collection<Graph.Node> dependencies) {
    requireValid();
    frontiers.computeIfAbsent(stream, _ -> new LinkedHashSet<>()).addAll(dependencies);
  }

  /** Adds to the nodes that the stream's next one will depend on, or replaces them. */
  public void setFrontier(Stream stream, Collection<Graph.Node> nodes, boolean replace) {
    graph.requireOwn(nodes);
    if (replace) {
      frontiers.put(stream, new LinkedHashSet<>());
    }
    join(stream, nodes);
  }

  void add(Stream stream, Operation operation) {
    requireValid();
    frontiers.put(stream, new LinkedHashSet<>(List.of(graph.add(operation, frontier(stream)))));
  }

  void requireValid() {
    DriverException.require(!invalidated, Result.STREAM_CAPTURE_INVALIDATED);
  }

  void invalidate() {
    invalidated = true;
  }

  /** Spoils the capture, and returns the error for the call that did so. */
  DriverException spoil(Result result) {
    invalidate();
    return new DriverException(result);
  }

  void requireOrigin(Stream stream) {
    if (!stream.equals(origin)) {
      throw spoil(Result.STREAM_CAPTURE_UNMATCHED);
    }
  }

  Graph finish() {
    if (invalidated || !isJoined()) {
      if (ownsGraph) {
        graph.destroy();
      }
      throw new DriverException(
          invalidated ? Result.STREAM_CAPTURE_INVALIDATED : Result.STREAM_CAPTURE_UNJOINED);
    }
    return graph;
  }

  private boolean isJoined() {
    Set<Graph.Node> reached = new HashSet<>(frontier(origin));
    Deque<Graph.Node> pending = new ArrayDeque<>(reached);
    while (!pending.isEmpty()) {
      pending.pop().dependencies().stream().filter(reached::add).forEach(pending::push);
    }
    return frontiers.values().stream().allMatch(reached::containsAll);
  }
}
