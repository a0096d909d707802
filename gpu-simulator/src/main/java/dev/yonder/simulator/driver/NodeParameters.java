package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.Event;
import dev.yonder.simulator.work.EventOperation;
import dev.yonder.simulator.work.Graph;
import dev.yonder.simulator.work.MemoryBatch;
import dev.yonder.simulator.work.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads the C structs that describe graph nodes.
 *
 * <pre>
 * CUgraphNodeParams   0 type   16 one of the following
 * kernel    0 function    8 shape   40 parameters   48 extra   56 CUkernel
 * memcpy   16 source    104 target  192 width      200 height 208 depth
 *   an end  0 x   8 y   16 z   32 memory type   40 host   48 device   72 pitch   80 height
 * memset    0 address     8 pitch   16 value        20 element size   24 width   32 height
 * host      0 function    8 data
 * child     0 graph       8 ownership
 * event     0 event
 * batch     0 context     8 count   16 items        24 flags
 * </pre>
 */
final class NodeParameters {
  private static final int MEMORY_HOST = 1;
  private static final int MEMORY_DEVICE = 2;
  private static final int MEMORY_ARRAY = 3;
  private static final int MEMORY_UNIFIED = 4;

  private final Context context;
  private final Transfers transfers;

  NodeParameters(Context context) {
    this.context = context;
    this.transfers = new Transfers(context);
  }

  Operation operation(long pointer) {
    int type = Host.getInt(pointer);
    long at = pointer + 16;
    return switch (type) {
      case Operation.RunKernel.NODE_TYPE -> kernel(at);
      case Operation.Copy.NODE_TYPE -> copy(at);
      case Operation.Fill.NODE_TYPE -> fill(at);
      case Operation.CallHost.NODE_TYPE ->
          new Operation.CallHost(Host.getLong(at), Host.getLong(at + 8));
      case Operation.Sequence.NODE_TYPE -> child(at);
      case Operation.Empty.NODE_TYPE -> new Operation.Empty();
      case EventOperation.WAIT_NODE_TYPE, EventOperation.RECORD_NODE_TYPE ->
          new EventOperation(
              context.handles.get(Host.getLong(at), Event.class),
              Host.getLong(at),
              type == EventOperation.RECORD_NODE_TYPE);
      case MemoryBatch.NODE_TYPE ->
          StreamMemoryCalls.read(
              context, Host.getInt(at + 8), Host.getLong(at + 16), Host.getInt(at + 24));
      default -> throw DriverException.unsupported("a graph node of type " + type);
    };
  }

  /** The graph that a node with these parameters is to own: the given one if moved, else a copy. */
  @Nullable Graph embedded(long pointer) {
    if (Host.getInt(pointer) != Operation.Sequence.NODE_TYPE) {
      return null;
    }
    Graph graph = context.handles.get(Host.getLong(pointer + 16), Graph.class);
    return Host.getInt(pointer + 24) != 0 ? graph : graph.copy();
  }

  static void requirePlainEdge(long edges, long index) {
    if (edges != 0 && Host.getElement(edges, index) != 0) {
      throw DriverException.unsupported("an edge with ports or a type");
    }
  }

  Operation kernel(long at) {
    long handle = Host.getLong(at) != 0 ? Host.getLong(at) : Host.getLong(at + 56);
    LoadedFunction function = context.handles.get(handle, LoadedFunction.class);
    return LaunchShape.at(at + 8).launch(function, Host.getLong(at + 40), Host.getLong(at + 48));
  }

  List<Graph.Node> dependencies(long handles, long edges, long count) {
    List<Graph.Node> nodes = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      nodes.add(context.handles.get(Host.getElement(handles, i), Graph.Node.class));
      requirePlainEdge(edges, i);
    }
    requireValid(Set.copyOf(nodes).size() == count);
    return nodes;
  }

  private Operation copy(long at) {
    boolean hasArray =
        Host.getInt(at + 48) == MEMORY_ARRAY || Host.getInt(at + 136) == MEMORY_ARRAY;
    if (hasArray || Host.getLong(at + 200) != 1 || Host.getLong(at + 208) != 1) {
      return new BoxCopy(context, at + 16);
    }
    long bytes = Host.getLong(at + 192);
    return new Operation.Copy(end(at + 104, bytes, true), end(at + 16, bytes, false), bytes);
  }

  private Buffer end(long at, long bytes, boolean write) {
    long row = Host.getLong(at + 16) * Host.getLong(at + 80) + Host.getLong(at + 8);
    long offset = row * Host.getLong(at + 72) + Host.getLong(at);
    return switch (Host.getInt(at + 32)) {
      case MEMORY_HOST -> transfers.any(Host.getLong(at + 40) + offset, bytes, write);
      case MEMORY_DEVICE -> transfers.device(Host.getLong(at + 48) + offset, bytes, write);
      case MEMORY_UNIFIED -> transfers.any(Host.getLong(at + 48) + offset, bytes, write);
      default -> throw new DriverException(Result.INVALID_VALUE);
    };
  }

  private Operation fill(long at) {
    return transfers.fill(
        Host.getLong(at),
        Host.getInt(at + 16),
        Host.getInt(at + 20),
        Host.getLong(at + 24),
        Host.getLong(at + 32),
        Host.getLong(at + 8));
  }

  private Operation child(long at) {
    return context.handles.get(Host.getLong(at), Graph.class).snapshot();
  }
}
