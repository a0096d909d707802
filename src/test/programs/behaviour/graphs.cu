// Graphs, captured and built by hand.

#include "graphs.h"

constexpr int kRounds = 5;

CASE(CaptureWithForkAndJoin) {
  Device<> device(2 * kCount);
  Stream stream, side;
  Graph graph(stream, [&] {
    WriteRamp<<<1, 32, 0, stream>>>(device, 2 * kCount, 0);
    Follow(side, stream);
    EXPECT_EQ(StatusOf(side), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    Increase<<<1, 32, 0, stream>>>(device, kCount, 5);
    Increase<<<1, 32, 0, side>>>(device + kCount, kCount, 5);
    Follow(stream, side);
    Increase<<<1, 32, 0, stream>>>(device, 2 * kCount, 10);
  });
  EXPECT_EQ(StatusOf(side), CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(List(cuGraphGetNodes, graph).size(), 4);
  EXPECT_EQ(List(cuGraphGetRootNodes, graph).size(), 1);
  EXPECT_EQ(device.Read()[1], 0);
  Run(Exec(graph), side);
  EXPECT_RAMP(device.Read().data(), 2 * kCount, 15);
}

CASE(PinnedBuffersAreReadAndWrittenAtEveryLaunch) {
  Device<> device;
  Pinned<> in, out, direct;
  Stream stream;
  Exec exec(Graph(stream, [&] {
    CopyAsync(device, in, stream);
    Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
    CopyAsync(out, device, stream);
    Increase<<<1, 32, 0, stream>>>(direct, kCount, 2);
  }));
  CHECK(cuGraphUpload(exec, stream));
  for (int first : {100, 200, 200, 100}) {
    SetRamp(in, kCount, first);
    SetRamp(direct, kCount, first);
    SetRamp(out, kCount, -1);
    Run(exec, stream);
    EXPECT_RAMP(out, kCount, first + 1);
    EXPECT_RAMP(direct, kCount, first + 2);
  }
}

CASE(HostNodesRunAtEveryLaunchBetweenTheirCopies) {
  Device<> device;
  Pinned<> in, out;
  Stream stream;
  int produced = 0, consumed = 0;
  Exec exec(Graph(stream, [&] {
    OnHost(stream, [&] { SetRamp(in, kCount, 100 * ++produced); });
    CopyAsync(device, in, stream);
    Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
    CopyAsync(out, device, stream);
    OnHost(stream, [&] { EXPECT_RAMP(out, kCount, 100 * ++consumed + 1); });
  }));
  EXPECT_EQ(produced, 0);
  for (int round = 0; round < kRounds; round++) CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));
  EXPECT_EQ(consumed, kRounds);
}

CASE(HostNodeFillsTheSourceOfACopyAfterTheGraph) {
  Device<> device(kRounds * kCount);
  Pinned<> host;
  Stream stream;
  int launches = 0;
  Exec exec(Graph(stream, [&] {
    OnHost(stream, [&] {
      Pause();
      SetRamp(host, kCount, kCount * launches++);
    });
  }));
  for (int round = 0; round < kRounds; round++) {
    CHECK(cuGraphLaunch(exec, stream));
    CopyAsync(device + round * kCount, host, stream);
  }
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kRounds * kCount, 0);
}

CASE(CopiesInsideAndOutsideAGraphShareABuffer) {
  Device<> inside, outside;
  Pinned<> host;
  Stream stream;
  Exec exec(Graph(stream, [&] {
    CopyAsync(inside, host, stream);
    Increase<<<1, 32, 0, stream>>>(inside, kCount, 1);
    CopyAsync(host, inside, stream);
  }));
  WriteRamp<<<1, 32, 0, stream>>>(outside, kCount, 0);
  for (int round = 0; round < kRounds; round++) {
    CopyAsync(host, outside, stream);
    CHECK(cuGraphLaunch(exec, stream));
    CopyAsync(outside, host, stream);
    Increase<<<1, 32, 0, stream>>>(outside, kCount, 10);
  }
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(outside.Read().data(), kCount, 11 * kRounds);
}

CASE(LaunchOutlivesItsExec) {
  Pinned<> host;
  Stream stream;
  {
    Exec exec(Graph(stream, [&] {
      Linger<<<1, 1, 0, stream>>>();
      OnHost(stream, [&] { SetRamp(host, kCount, 1); });
      Increase<<<1, 32, 0, stream>>>(host, kCount, 10);
    }));
    CHECK(cuGraphLaunch(exec, stream));
  }
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 11);
}

// The mistake must end the capture with an error, and leave the stream fit for use.
static void ExpectInvalidated(const std::function<void(CUstream)>& mistake,
                              CUresult ending = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
  Device<> device;
  Stream stream(cudaStreamDefault);
  CUgraph graph = nullptr;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  Increase<<<1, 32, 0, stream>>>(device, kCount, 100);
  Attempt([&] { mistake(stream); });
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), ending);
  EXPECT_EQ(graph, nullptr);
  EXPECT_EQ(StatusOf(stream), CU_STREAM_CAPTURE_STATUS_NONE);
  Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
  EXPECT_EQ(device.Read()[0], 1);
}

CASE(WaitingForACapturingStream) {
  ExpectInvalidated([](CUstream stream) {
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(StatusOf(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  });
}

CASE(WaitingForTheDeviceDuringACapture) {
  ExpectInvalidated(
      [](CUstream) { EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED); });
}

CASE(AllocatingDuringAGlobalCapture) {
  ExpectInvalidated([](CUstream) {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 4096), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  });
}

CASE(UsingTheLegacyStreamDuringACapture) {
  Device<> device;
  ExpectInvalidated([&](CUstream) {
    EXPECT_EQ(cuMemsetD8Async(Address(device), 0, 1, nullptr), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  });
}

CASE(EndingACaptureWithAnUnjoinedStream) {
  Device<> device;
  Stream side;
  ExpectInvalidated(
      [&](CUstream stream) {
        Follow(side, stream);
        Increase<<<1, 32, 0, side>>>(device, kCount, 1);
      },
      CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}

CASE(BeginningAndEndingOutOfTurn) {
  Stream stream;
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(cuStreamBeginCapture(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_GLOBAL),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  Graph(stream, [&] {
    EXPECT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL),
              CUDA_ERROR_ILLEGAL_STATE);
  });
}

CASE(ModesThatAllowAllocatingDuringACapture) {
  Stream stream;
  CUdeviceptr addresses[3] = {};
  Graph(stream, [&] { CHECK(cuMemAlloc(&addresses[0], 8 << 20)); }, CU_STREAM_CAPTURE_MODE_RELAXED);
  Graph(
      stream,
      [&] {
        Thread([&] {
          UseDevice();
          CHECK(cuMemAlloc(&addresses[1], 8 << 20));
        });
      },
      CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  Graph(stream, [&] {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    EXPECT_EQ(cuMemAlloc(&addresses[2], 8 << 20), CUDA_SUCCESS);
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
  });
  for (CUdeviceptr address : addresses) CHECK(cuMemFree(address));
}

CASE(OtherStreamsRunDuringARelaxedCapture) {
  Device<> device;
  Pinned<> host;
  Stream stream, other;
  Graph graph(
      stream,
      [&] {
        Increase<<<1, 32, 0, stream>>>(device, kCount, 10);
        WriteRamp<<<1, 32, 0, other>>>(device, kCount, 1);
        CopyAsync(host, device, other);
        CHECK(cuStreamSynchronize(other));
        EXPECT_RAMP(host, kCount, 1);
      },
      CU_STREAM_CAPTURE_MODE_RELAXED);
  Run(Exec(graph), stream);
  EXPECT_RAMP(device.Read().data(), kCount, 11);
}

CASE(CaptureIntoAGraphThatHasNodes) {
  Device<> device;
  Stream stream;
  Graph graph(stream, [&] { WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1); });
  CUgraphNode root = List(cuGraphGetRootNodes, graph).at(0);
  CHECK(cuStreamBeginCaptureToGraph(stream, graph, &root, nullptr, 1,
                                    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  Increase<<<1, 32, 0, stream>>>(device, kCount, 10);

  CUstreamCaptureStatus status;
  cuuint64_t id = 0, older_id = 0;
  CUgraph captured = nullptr, ended = nullptr;
  const CUgraphNode* last = nullptr;
  size_t count = 0;
  CUresult (*older_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                         const CUgraphNode**, size_t*) = nullptr;
  CHECK(cuGetProcAddress("cuStreamGetCaptureInfo", reinterpret_cast<void**>(&older_info), 11030, 0,
                         nullptr));
  CHECK(older_info(stream, &status, &older_id, nullptr, nullptr, nullptr));
  CHECK(cuStreamGetCaptureInfo(stream, &status, &id, &captured, &last, nullptr, &count));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_EQ(id, older_id);
  EXPECT(captured == graph);
  CUgraphNode added = EXPECT_EQ(count, 1) ? last[0] : nullptr;
  CHECK(cuStreamEndCapture(stream, &ended));
  EXPECT(ended == graph);

  std::vector<CUgraphNode> nodes = List(cuGraphGetNodes, graph);
  EXPECT(nodes == std::vector({root, added}) || nodes == std::vector({added, root}));
  EXPECT(List(cuGraphGetRootNodes, graph) == std::vector({root}));
  EXPECT_EQ(TypeOf(added), CU_GRAPH_NODE_TYPE_KERNEL);
  Run(Exec(graph), stream);
  EXPECT_RAMP(device.Read().data(), kCount, 11);
}

CASE(NodesOfEachTypeAddedByHand) {
  Device<> device;
  Pinned<> host;
  Stream stream;
  Graph graph;
  CUcontext context = nullptr;
  CHECK(cuCtxGetCurrent(&context));

  CUgraphNodeParams fill{CU_GRAPH_NODE_TYPE_MEMSET};
  fill.memset = {Address(device), 0, 1000, sizeof(int), kCount, 1, context};
  CUgraphNode last = Append(graph, nullptr, fill);

  int* values = device;
  int count = kCount, amount = 7;
  void* arguments[] = {&values, &count, &amount};
  CUgraphNodeParams kernel{CU_GRAPH_NODE_TYPE_KERNEL};
  SetKernel(kernel.kernel, FunctionOf(Increase), arguments);
  last = Append(graph, last, kernel);
  amount = -1;
  last = Append(graph, last, CUgraphNodeParams{CU_GRAPH_NODE_TYPE_EMPTY});

  CUgraphNodeParams copy{CU_GRAPH_NODE_TYPE_MEMCPY};
  copy.memcpy.copyCtx = context;
  CUDA_MEMCPY3D& extent = copy.memcpy.copyParams;
  extent.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  extent.srcDevice = Address(device);
  extent.dstMemoryType = CU_MEMORYTYPE_HOST;
  extent.dstHost = host;
  extent.WidthInBytes = kBytes;
  extent.Height = extent.Depth = 1;
  last = Append(graph, last, copy);

  CUgraphNodeParams callback{CU_GRAPH_NODE_TYPE_HOST};
  callback.host = {[](void* data) { *static_cast<int*>(data) *= 2; }, host};
  Append(graph, last, callback);

  EXPECT_EQ(List(cuGraphGetNodes, graph).size(), 5);
  Exec exec(graph);
  for (int round = 0; round < 2; round++) {
    Run(exec, stream);
    EXPECT_EQ(host[0], 2014);
    EXPECT_EQ(host[kCount - 1], 1007);
  }
}

CASE(KernelUpdatesApplyToLaterLaunchesOnly) {
  Device<> device;
  Stream stream;
  Graph graph(stream, [&] { Increase<<<1, 32, 0, stream>>>(device, kCount, 1); });
  CUgraphNode node = List(cuGraphGetNodes, graph).at(0);
  Exec exec(graph), untouched(graph);
  int* values = device;
  int count = kCount, amount = 0;
  void* arguments[] = {&values, &count, &amount};
  CUDA_KERNEL_NODE_PARAMS parameters{};
  SetKernel(parameters, FunctionOf(Increase), arguments);

  CHECK(cuGraphLaunch(exec, stream));
  for (amount = 10; amount <= 1000; amount *= 10) {
    CHECK(cuGraphExecKernelNodeSetParams(exec, node, &parameters));
    CHECK(cuGraphLaunch(exec, stream));
  }
  parameters.blockDimX = 2048;
  EXPECT_EQ(cuGraphExecKernelNodeSetParams(exec, node, &parameters), CUDA_ERROR_INVALID_VALUE);
  Run(untouched, stream);
  EXPECT_EQ(device.Read()[kCount - 1], 1112);
}

CASE(ChildGraphsAreCopiedAndCanBeReplaced) {
  Device<> device;
  Pinned<> host;
  Stream stream;
  auto adding = [&](int amount) {
    return Graph(stream, [&] {
      Increase<<<1, 32, 0, stream>>>(device, kCount, amount);
      CopyAsync(host, device, stream);
    });
  };
  Graph parent(stream, [&] { WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 0); });
  CUgraphNode root = List(cuGraphGetRootNodes, parent).at(0);
  CUgraphNode child = nullptr;
  CHECK(cuGraphAddChildGraphNode(&child, parent, &root, 1, adding(1)));
  EXPECT_EQ(TypeOf(child), CU_GRAPH_NODE_TYPE_GRAPH);
  Exec exec(parent);
  Run(exec, stream);
  EXPECT_RAMP(host, kCount, 1);
  CHECK(cuGraphExecChildGraphNodeSetParams(exec, child, adding(20)));
  Run(exec, stream);
  EXPECT_RAMP(host, kCount, 20);
}
