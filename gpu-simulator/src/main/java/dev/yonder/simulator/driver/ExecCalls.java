package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.ExecutableGraph;
import dev.yonder.simulator.work.Graph;
import java.util.Optional;

/** Instantiating, updating and launching graphs. */
final class ExecCalls {
  /** Freeing memory nodes at launch and using node priorities, neither of which exists here. */
  private static final long HARMLESS_FLAGS = 0x1 | 0x8;

  private static final int INSTANTIATE_ERROR = 1;

  private final Context context;
  private final NodeParameters parameters;

  ExecCalls(Context context) {
    this.context = context;
    this.parameters = new NodeParameters(context);
  }

  @DriverCall
  void cuGraphInstantiateWithFlags(long executableOut, long graph, long flags) {
    requireValid(executableOut != 0);
    if ((flags & ~HARMLESS_FLAGS) != 0) {
      throw DriverException.unsupported("instantiating with the flags 0x%x".formatted(flags));
    }
    Host.setLong(executableOut, context.handles.add(new ExecutableGraph(graph(graph), flags)));
  }

  /** The parameters are: 0 flags, 8 a stream, 16 the node at fault, 24 the outcome. */
  @DriverCall
  void cuGraphInstantiateWithParams(long executableOut, long graph, long inOut) {
    Host.setLong(inOut + 16, 0);
    Host.setInt(inOut + 24, INSTANTIATE_ERROR);
    cuGraphInstantiateWithFlags(executableOut, graph, Host.getLong(inOut));
    Host.setInt(inOut + 24, 0);
  }

  /** An instantiated graph is already where it runs, so this only checks its handles. */
  @DriverCall
  void cuGraphUpload(long executable, long stream) {
    executable(executable);
    context.streams.requireNotCapturing(context.stream(stream));
  }

  @DriverCall
  void cuGraphExecGetFlags(long executable, long flagsOut) {
    Host.setLong(flagsOut, executable(executable).flags());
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

  @DriverCall
  void cuGraphExecNodeSetParams(long executable, long node, long description) {
    executable(executable).update(node(node), parameters.operation(description));
  }

  /** The result is: 0 the outcome, 8 the node at fault, 16 the start of the edge at fault. */
  @DriverCall
  void cuGraphExecUpdate_v2(long executable, long graph, long resultOut) {
    Host.at(resultOut, 24).fill((byte) 0);
    Optional<ExecutableGraph.Mismatch> mismatch = executable(executable).update(graph(graph));
    if (mismatch.isPresent()) {
      Host.setInt(resultOut, mismatch.get().reason());
      Host.setLong(resultOut + 8, mismatch.get().node());
      throw new DriverException(Result.GRAPH_EXEC_UPDATE_FAILURE);
    }
  }

  @DriverCall
  void cuGraphNodeSetEnabled(long executable, long node, int enabled) {
    executable(executable).setEnabled(node(node), enabled != 0);
  }

  @DriverCall
  void cuGraphNodeGetEnabled(long executable, long node, long enabledOut) {
    Host.setInt(enabledOut, executable(executable).isEnabled(node(node)) ? 1 : 0);
  }

  private ExecutableGraph executable(long handle) {
    return context.handles.get(handle, ExecutableGraph.class);
  }

  private Graph graph(long handle) {
    return context.handles.get(handle, Graph.class);
  }

  private Graph.Node node(long handle) {
    return context.handles.get(handle, Graph.Node.class);
  }
}
