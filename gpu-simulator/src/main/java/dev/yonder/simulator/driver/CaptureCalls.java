package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.INIT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Capture;
import dev.yonder.simulator.work.Graph;
import dev.yonder.simulator.work.Stream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** Stream capture. Modes are remembered, but every capture behaves as a relaxed one. */
final class CaptureCalls {
  private static final int LAST_MODE = 2;
  private static final int STATUS_NONE = 0;
  private static final int STATUS_ACTIVE = 1;
  private static final int STATUS_INVALIDATED = 2;

  private final Context context;
  private final Map<Thread, Integer> modes = new WeakHashMap<>();

  /** Keeps the arrays that were last lent to a caller alive until it asks again. */
  private final Map<Stream, MemorySegment> lent = new WeakHashMap<>();

  CaptureCalls(Context context) {
    this.context = context;
  }

  @DriverCall(INIT)
  void cuThreadExchangeStreamCaptureMode(long modeInOut) {
    int mode = Host.getInt(modeInOut);
    requireMode(mode);
    Host.setInt(modeInOut, modes.getOrDefault(Thread.currentThread(), 0));
    modes.put(Thread.currentThread(), mode);
  }

  @DriverCall
  void cuStreamBeginCapture_v2(long handle, int mode) {
    requireMode(mode);
    Stream stream = context.stream(handle);
    context.streams.requireCanCapture(stream);
    context.streams.beginCapture(stream, new Graph(context.handles), true, List.of());
  }

  @DriverCall
  void cuStreamBeginCaptureToGraph(
      long stream, long graph, long dependencies, long edges, long count, int mode) {
    requireMode(mode);
    context.streams.beginCapture(
        context.stream(stream),
        context.handles.get(graph, Graph.class),
        false,
        new NodeParameters(context).dependencies(dependencies, edges, count));
  }

  @DriverCall
  void cuStreamUpdateCaptureDependencies_v2(
      long handle, long dependencies, long edges, long count, int replace) {
    DriverException.requireValid(replace == 0 || replace == 1);
    Stream stream = context.stream(handle);
    context
        .streams
        .capture(stream)
        .orElseThrow(() -> new DriverException(Result.ILLEGAL_STATE))
        .setFrontier(
            stream,
            new NodeParameters(context).dependencies(dependencies, edges, count),
            replace != 0);
  }

  @DriverCall
  void cuStreamEndCapture(long stream, long graphOut) {
    Host.setLongIfWanted(graphOut, 0);
    Host.setLongIfWanted(graphOut, context.streams.endCapture(context.stream(stream)).handle());
  }

  @DriverCall
  void cuStreamGetCaptureInfo_v3(
      long handle,
      long statusOut,
      long idOut,
      long graphOut,
      long dependenciesOut,
      long edgesOut,
      long countOut) {
    Stream stream = context.stream(handle);
    Capture capture = context.streams.capture(stream).orElse(null);
    if (capture == null || capture.isInvalidated()) {
      Host.setInt(statusOut, capture == null ? STATUS_NONE : STATUS_INVALIDATED);
      return;
    }
    Host.setInt(statusOut, STATUS_ACTIVE);
    long[] nodes = capture.frontier(stream).stream().mapToLong(Graph.Node::handle).toArray();
    // The handles, then as many edges of eight zero bytes.
    MemorySegment arrays = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, 2L * nodes.length);
    arrays.copyFrom(MemorySegment.ofArray(nodes));
    lent.put(stream, arrays);
    Host.setLongIfWanted(idOut, capture.id());
    Host.setLongIfWanted(graphOut, capture.graph().handle());
    Host.setLongIfWanted(dependenciesOut, arrays.address());
    Host.setLongIfWanted(edgesOut, arrays.address() + arrays.byteSize() / 2);
    Host.setLongIfWanted(countOut, nodes.length);
  }

  private static void requireMode(int mode) {
    DriverException.requireValid(mode >= 0 && mode <= LAST_MODE);
  }
}
