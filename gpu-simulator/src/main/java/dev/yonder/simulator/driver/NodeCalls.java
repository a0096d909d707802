package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Launch;
import dev.yonder.simulator.interpreter.Slot;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.EventOperation;
import dev.yonder.simulator.work.Graph;
import dev.yonder.simulator.work.MemoryBatch;
import dev.yonder.simulator.work.Operation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * Adding nodes, and setting and reading their parameters. {@link NodeParameters} has the layouts.
 */
final class NodeCalls {
  private static final int DESCRIPTION_BYTES = 256;
  private static final int BOX_OFFSET = 32;
  private static final int BOX_BYTES = 200;
  private static final int MEMORY_UNIFIED = 4;

  private final Context context;
  private final NodeParameters parameters;

  /** Keeps what a node's parameters point to alive until it is asked about again. */
  private final Map<Graph.Node, MemorySegment> lent = new WeakHashMap<>();

  NodeCalls(Context context) {
    this.context = context;
    this.parameters = new NodeParameters(context);
  }

  @DriverCall
  void cuGraphNodeGetType(long node, long typeOut) {
    Host.setInt(typeOut, node(node).operation().nodeType());
  }

  @DriverCall
  void cuGraphAddNode_v2(
      long nodeOut, long graph, long dependencies, long edges, long count, long description) {
    requireValid(nodeOut != 0);
    List<Graph.Node> after = parameters.dependencies(dependencies, edges, count);
    Operation operation = parameters.operation(description);
    Graph child = parameters.embedded(description);
    Graph.Node node = graph(graph).add(operation, after);
    node.set(operation, Host.at(description, DESCRIPTION_BYTES).toArray(JAVA_BYTE), child);
    Host.setLong(nodeOut, node.handle());
  }

  @DriverCall
  void cuGraphAddChildGraphNode(
      long nodeOut, long graph, long dependencies, long count, long child) {
    try (Arena arena = Arena.ofConfined()) {
      long description = arena.allocate(DESCRIPTION_BYTES, Long.BYTES).address();
      Host.setInt(description, Operation.Sequence.NODE_TYPE);
      Host.setLong(description + 16, child);
      cuGraphAddNode_v2(nodeOut, graph, dependencies, 0, count, description);
    }
  }

  @DriverCall
  void cuGraphNodeSetParams(long node, long description) {
    node(node)
        .set(
            parameters.operation(description),
            Host.at(description, DESCRIPTION_BYTES).toArray(JAVA_BYTE),
            parameters.embedded(description));
  }

  @DriverCall
  void cuGraphChildGraphNodeGetGraph(long node, long graphOut) {
    Host.setLong(
        graphOut,
        node(node).child().orElseThrow(() -> new DriverException(Result.INVALID_VALUE)).handle());
  }

  @DriverCall
  void cuGraphKernelNodeGetParams_v2(long node, long out) {
    Launch launch = operation(node, Operation.RunKernel.class).launch();
    LoadedFunction function =
        context.handles.find(LoadedFunction.class, each -> each.kernel.equals(launch.kernel()));
    List<Slot> slots = launch.kernel().parameters();
    long pointerBytes = (long) slots.size() * Long.BYTES;
    MemorySegment memory = lend(node, pointerBytes + launch.arguments().byteSize());
    memory.asSlice(pointerBytes).copyFrom(launch.arguments());
    for (int i = 0; i < slots.size(); i++) {
      memory.setAtIndex(JAVA_LONG, i, memory.address() + pointerBytes + slots.get(i).start());
    }
    Host.setLong(out, function.functionHandle);
    new LaunchShape(launch.grid(), launch.block(), launch.dynamicSharedBytes()).writeTo(out + 8);
    Host.setLong(out + 40, memory.address());
    Host.setLong(out + 48, 0);
    Host.setLong(out + 56, function.kernelHandle);
    Host.setLong(out + 64, Context.HANDLE);
  }

  @DriverCall
  void cuGraphMemcpyNodeGetParams(long handle, long out) {
    Graph.Node node = node(handle);
    requireValid(node.operation().nodeType() == Operation.Copy.NODE_TYPE);
    MemorySegment box = Host.at(out, BOX_BYTES).fill((byte) 0);
    if (node.description().isPresent()) {
      MemorySegment.copy(node.description().get(), BOX_OFFSET, box, JAVA_BYTE, 0, BOX_BYTES);
    } else if (node.operation()
        instanceof
        Operation.Copy(Buffer.OnDevice(long to), Buffer.OnDevice(long from), long bytes)) {
      Host.setInt(out + 32, MEMORY_UNIFIED);
      Host.setLong(out + 48, from);
      Host.setInt(out + 120, MEMORY_UNIFIED);
      Host.setLong(out + 136, to);
      Host.setLong(out + 176, bytes);
      Host.setLong(out + 184, 1);
      Host.setLong(out + 192, 1);
    } else {
      throw DriverException.unsupported("describing a captured copy that is not linear");
    }
  }

  @DriverCall
  void cuGraphMemsetNodeGetParams(long node, long out) {
    Operation.Fill fill = operation(node, Operation.Fill.class);
    Host.setLong(out, fill.address());
    Host.setLong(out + 8, fill.pitch());
    Host.setInt(out + 16, fill.value());
    Host.setInt(out + 20, fill.elementBytes());
    Host.setLong(out + 24, fill.rowBytes() / fill.elementBytes());
    Host.setLong(out + 32, fill.rows());
  }

  @DriverCall
  void cuGraphHostNodeGetParams(long node, long out) {
    Operation.CallHost host = operation(node, Operation.CallHost.class);
    Host.setLong(out, host.function());
    Host.setLong(out + 8, host.data());
  }

  @DriverCall
  void cuGraphEventRecordNodeGetEvent(long node, long eventOut) {
    giveEvent(node, true, eventOut);
  }

  @DriverCall
  void cuGraphEventWaitNodeGetEvent(long node, long eventOut) {
    giveEvent(node, false, eventOut);
  }

  @DriverCall
  void cuGraphBatchMemOpNodeGetParams(long node, long out) {
    List<MemoryBatch.Item> items = operation(node, MemoryBatch.class).items();
    long array = lend(node, items.size() * StreamMemoryCalls.ITEM_BYTES).address();
    StreamMemoryCalls.write(items, array);
    Host.setLong(out, Context.HANDLE);
    Host.setInt(out + 8, items.size());
    Host.setLong(out + 16, array);
    Host.setInt(out + 24, 0);
  }

  @DriverCall
  void cuGraphKernelNodeGetAttribute(long node, int id, long valueOut) {
    Hints.get(attributes(node), id, valueOut);
  }

  @DriverCall
  void cuGraphKernelNodeSetAttribute(long node, int id, long value) {
    Hints.set(attributes(node), id, value);
  }

  @DriverCall
  void cuGraphKernelNodeCopyAttributes(long destination, long source) {
    Hints.copy(attributes(destination), attributes(source));
  }

  private Map<Integer, byte[]> attributes(long node) {
    operation(node, Operation.RunKernel.class);
    return node(node).attributes();
  }

  private void giveEvent(long node, boolean records, long eventOut) {
    EventOperation operation = operation(node, EventOperation.class);
    requireValid(operation.records() == records);
    Host.setLong(eventOut, operation.handle());
  }

  private MemorySegment lend(long node, long bytes) {
    MemorySegment memory = Arena.ofAuto().allocate(bytes, Long.BYTES);
    lent.put(node(node), memory);
    return memory;
  }

  private <T> T operation(long node, Class<T> type) {
    Operation operation = node(node).operation();
    requireValid(type.isInstance(operation));
    return type.cast(operation);
  }

  private Graph graph(long handle) {
    return context.handles.get(handle, Graph.class);
  }

  private Graph.Node node(long handle) {
    return context.handles.get(handle, Graph.Node.class);
  }
}
