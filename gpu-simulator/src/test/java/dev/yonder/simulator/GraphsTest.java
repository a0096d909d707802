package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.INVALID_VALUE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class GraphsTest {
  private static final int RELAXED = 2;

  @AutoClose private final Cuda cuda = new Cuda();
  private final long stream = cuda.stream();
  private final long side = cuda.stream();
  private final long event = cuda.get("cuEventCreate", 0);
  private final long data = cuda.allocate(8);
  private final long add =
      cuda.kernel(
          """
          .entry k(.param .u64 to, .param .u32 amount) {
            .reg .b64 a; .reg .b32 n;
            ld.param.u64 a, [to]; ld.param.u32 n, [amount]; red.global.add.u32 [a], n;
          }
          """);

  @Test
  void aCaptureRunsNothingAndEachLaunchReadsTheHostAgain() {
    MemorySegment host = cuda.pinned(8);
    List<Integer> seen = new ArrayList<>();
    cuda.ok("cuStreamBeginCapture_v2", stream, RELAXED);
    cuda.ok("cuMemcpyHtoDAsync_v2", data, host, 4, stream);
    order(stream, side);
    cuda.launch(add, 1, 1, stream, data, 10);
    cuda.ok("cuMemsetD32Async", data + 4, 7, 1, side);
    order(side, stream);
    cuda.ok("cuMemcpyDtoHAsync_v2", host, data, 8, stream);
    cuda.ok(
        "cuLaunchHostFunc", stream, cuda.hostFunction(() -> seen.add(host.get(JAVA_INT, 0))), 0);
    long graph = endCapture();
    assertThat(cuda.downloadInts(data, 2)).containsExactly(0, 0);
    assertThat(Arrays.stream(nodes("cuGraphGetNodes", graph)).map(this::type))
        .containsExactly(1L, 0L, 2L, 1L, 3L);
    assertThat(nodes("cuGraphGetRootNodes", graph)).hasSize(1);

    long executable = cuda.get("cuGraphInstantiateWithFlags", graph, 0);
    cuda.ok("cuGraphDestroy", graph);
    cuda.ok("cuGraphUpload", executable, stream);
    cuda.ok("cuGraphLaunch", executable, stream);
    cuda.ok("cuGraphLaunch", executable, side);
    cuda.ok("cuGraphExecDestroy", executable);
    cuda.ok("cuCtxSynchronize");
    assertThat(seen).containsExactly(10, 20);
    assertThat(host.get(JAVA_INT, 4)).isEqualTo(7);
  }

  @Test
  void anUpdateReachesOnlyLaterLaunches() {
    long parent = cuda.get("cuGraphCreate", 0);
    long node = cuda.get("cuGraphAddChildGraphNode", parent, 0, 0, adding(1));
    long executable = cuda.get("cuGraphInstantiateWithFlags", parent, 0);
    Semaphore gate = cuda.hold(0);
    cuda.ok("cuGraphLaunch", executable, 0);
    cuda.ok("cuGraphExecChildGraphNodeSetParams", executable, node, adding(100));
    cuda.ok("cuGraphLaunch", executable, 0);
    gate.release();
    assertThat(cuda.downloadInts(data, 1)).containsExactly(101);
    long empty = cuda.get("cuGraphCreate", 0);
    assertThat(cuda.call("cuGraphExecChildGraphNodeSetParams", executable, node, empty))
        .isEqualTo(INVALID_VALUE);
  }

  @Test
  void aForkThatIsNeverJoinedFailsTheCapture() {
    cuda.ok("cuStreamBeginCapture_v2", stream, RELAXED);
    order(stream, side);
    cuda.launch(add, 1, 1, side, data, 1);
    assertThat(cuda.call("cuStreamEndCapture", stream, cuda.longs(0))).isEqualTo(904);
    cuda.ok("cuStreamSynchronize", side);
  }

  @Test
  void aQueryInvalidatesTheCapture() {
    MemorySegment status = cuda.ints(0);
    cuda.ok("cuStreamBeginCapture_v2", stream, RELAXED);
    assertThat(cuda.call("cuStreamQuery", stream)).isEqualTo(900);
    cuda.ok("cuStreamGetCaptureInfo_v3", stream, status, 0, 0, 0, 0, 0);
    assertThat(status.get(JAVA_INT, 0)).isEqualTo(2);
    assertThat(cuda.call("cuMemsetD8Async", data, 0, 1, stream)).isEqualTo(901);
    assertThat(cuda.call("cuStreamEndCapture", stream, cuda.longs(0))).isEqualTo(901);
    cuda.ok("cuStreamQuery", stream);
  }

  @Test
  void theLegacyStreamIsOutOfBoundsWhileABlockingStreamCaptures() {
    assertThat(cuda.call("cuStreamBeginCapture_v2", 0, RELAXED)).isEqualTo(900);
    cuda.ok("cuStreamBeginCapture_v2", stream, RELAXED);
    cuda.ok("cuMemsetD8Async", data, 0, 1, 0);
    cuda.ok("cuStreamBeginCapture_v2", cuda.get("cuStreamCreate", 0), RELAXED);
    assertThat(cuda.call("cuMemsetD8Async", data, 0, 1, 0)).isEqualTo(906);
  }

  @Test
  void otherKindsOfNodeAreRefusedByName() {
    long graph = cuda.get("cuGraphCreate", 0);
    MemorySegment conditional = cuda.arena.allocate(256, 8).copyFrom(cuda.ints(13));
    assertThat(cuda.call("cuGraphAddNode_v2", cuda.longs(0), graph, 0, 0, 0, conditional))
        .isEqualTo(Cuda.NOT_SUPPORTED);
    assertThat(cuda.diagnostics).singleElement().asString().contains("node of type 13");
  }

  private long adding(int amount) {
    cuda.ok("cuStreamBeginCapture_v2", stream, RELAXED);
    cuda.launch(add, 1, 1, stream, data, amount);
    return endCapture();
  }

  private void order(long earlier, long later) {
    cuda.ok("cuEventRecord", event, earlier);
    cuda.ok("cuStreamWaitEvent", later, event, 0);
  }

  private long endCapture() {
    MemorySegment graph = cuda.longs(0);
    cuda.ok("cuStreamEndCapture", stream, graph);
    return graph.get(JAVA_LONG, 0);
  }

  private long[] nodes(String call, long graph) {
    MemorySegment count = cuda.longs(0);
    cuda.ok(call, graph, 0, count);
    MemorySegment nodes = cuda.arena.allocate(JAVA_LONG, count.get(JAVA_LONG, 0));
    cuda.ok(call, graph, nodes, count);
    return nodes.toArray(JAVA_LONG);
  }

  private long type(long node) {
    MemorySegment type = cuda.ints(-1);
    cuda.ok("cuGraphNodeGetType", node, type);
    return type.get(JAVA_INT, 0);
  }
}
