// Reading, changing, copying and updating graphs, and the nodes that are not plain work.

#include <algorithm>
#include <fstream>
#include <iterator>

#include "graphs.h"

static cudaGraphNode_t AddIncrease(cudaGraph_t graph, std::vector<cudaGraphNode_t> after,
                                   int* values, int amount) {
  int count = kCount;
  void* arguments[] = {&values, &count, &amount};
  cudaKernelNodeParams parameters{reinterpret_cast<void*>(Increase), 1, 32, 0, arguments, nullptr};
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

static cudaGraphNode_t AddCopy(cudaGraph_t graph, cudaGraphNode_t after, void* to,
                               const void* from) {
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddMemcpyNode1D(&node, graph, &after, 1, to, from, kBytes, cudaMemcpyDefault));
  return node;
}

// Reads the node's parameters, and gives them to `set` with another amount.
template <class Set>
static void ChangeAmount(cudaGraphNode_t node, int expected, int amount, Set set) {
  cudaKernelNodeParams parameters{};
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters));
  EXPECT(parameters.func == reinterpret_cast<void*>(Increase));
  EXPECT_EQ(parameters.blockDim.x, 32);
  EXPECT_EQ(*static_cast<int*>(parameters.kernelParams[2]), expected);
  void* arguments[] = {parameters.kernelParams[0], parameters.kernelParams[1], &amount};
  parameters.kernelParams = arguments;
  CHECK(set(&parameters));
}

static void SetAmount(cudaGraphNode_t node, int expected, int amount) {
  ChangeAmount(node, expected, amount,
               [&](auto* given) { return cudaGraphKernelNodeSetParams(node, given); });
}

static void Count(void* calls) { ++*static_cast<std::atomic<int>*>(calls); }

static CUgraphNode AddAllocation(CUgraph graph, CUgraphNode after, int** address) {
  CUDA_MEM_ALLOC_NODE_PARAMS parameters{};
  parameters.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  parameters.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  parameters.bytesize = kBytes;
  CUgraphNode node = nullptr;
  CHECK(cuGraphAddMemAllocNode(&node, graph, after ? &after : nullptr, after ? 1 : 0, &parameters));
  *address = reinterpret_cast<int*>(parameters.dptr);
  return node;
}

static cudaGraphNode_t AddFill(cudaGraph_t graph, std::vector<cudaGraphNode_t> after, int* values,
                               unsigned value) {
  cudaMemsetParams fill{values, 0, value, sizeof(int), kCount, 1};
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddMemsetNode(&node, graph, after.data(), after.size(), &fill));
  return node;
}

CASE(CapturedNodesCanBeReadAndChanged) {
  Device<> device, other;
  Pinned<> host;
  Stream stream;
  std::atomic<int> calls{0}, other_calls{0};
  Graph graph(stream, [&] {
    CHECK(cuMemsetD32Async(Address(device), 7, kCount, stream));
    Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
    CopyAsync(host, device, stream);
    CHECK(cudaLaunchHostFunc(stream, Count, &calls));
  });
  std::vector<CUgraphNode> nodes = List(cuGraphGetNodes, graph);
  CHECK(nodes.size() != 4);
  Exec before(graph);

  cudaMemsetParams fill{};
  CHECK(cudaGraphMemsetNodeGetParams(nodes[0], &fill));
  EXPECT(fill.dst == device && fill.value == 7 && fill.width * fill.elementSize == kBytes);
  fill.value = 70;
  CHECK(cudaGraphMemsetNodeSetParams(nodes[0], &fill));
  SetAmount(nodes[1], 1, 2);
  SetAmount(nodes[1], 2, 3);
  cudaMemcpy3DParms copy{};
  CHECK(cudaGraphMemcpyNodeGetParams(nodes[2], &copy));
  EXPECT(copy.dstPtr.ptr == host && copy.srcPtr.ptr == device && copy.extent.width == kBytes);
  CHECK(cudaGraphMemcpyNodeSetParams1D(nodes[2], other, device, kBytes, cudaMemcpyDeviceToDevice));
  cudaHostNodeParams function{};
  CHECK(cudaGraphHostNodeGetParams(nodes[3], &function));
  EXPECT(function.fn == Count && function.userData == &calls);
  function.userData = &other_calls;
  CHECK(cudaGraphHostNodeSetParams(nodes[3], &function));
  EXPECT_EQ(cudaGraphHostNodeGetParams(nodes[0], &function), cudaErrorInvalidValue);
  Exec after(graph);
  SetAmount(nodes[1], 3, 4);

  Middle();
  Run(before, stream);
  EXPECT_EQ(host[kCount - 1], 8);
  Run(after, stream);
  EXPECT_EQ(other.Read()[0], 73);
  EXPECT(calls == 1 && other_calls == 1);
  SetAmount(nodes[1], 4, 5);
}

CASE(EdgesCanBeListedAddedAndRemoved) {
  Device<> device;
  Stream stream;
  Graph graph;
  CUgraphNode increase = AddIncrease(graph, {}, device, 1);
  CUgraphNode fill = AddFill(graph, {}, device, 10);
  CUgraphNode doomed = AddIncrease(graph, {increase}, device, 100);
  CUgraphNode empty = nullptr;
  CHECK(cuGraphAddEmptyNode(&empty, graph, &increase, 1));
  CHECK(cuGraphAddDependencies(graph, &fill, &increase, nullptr, 1));
  EXPECT_EQ(cuGraphAddDependencies(graph, &fill, &increase, nullptr, 1), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuGraphDestroyNode(doomed));
  CHECK(cuGraphRemoveDependencies(graph, &increase, &empty, nullptr, 1));
  CHECK(cuGraphAddDependencies(graph, &fill, &empty, nullptr, 1));

  Middle();
  CUgraphNode from[3], to[3];
  size_t count = 3;
  CHECK(cuGraphGetEdges(graph, from, to, nullptr, &count));
  EXPECT_EQ(count, 2);
  EXPECT(from[0] == fill && from[1] == fill && from[2] == nullptr && to[0] != to[1]);
  CHECK(cuGraphNodeGetDependentNodes(fill, nullptr, nullptr, &count));
  EXPECT_EQ(count, 2);
  CHECK(cuGraphNodeGetDependencies(increase, from, nullptr, &count));
  EXPECT(count == 1 && from[0] == fill);
  Run(Exec(graph), stream);
  EXPECT_EQ(device.Read()[0], 11);

  CHECK(cuGraphAddDependencies(graph, &increase, &fill, nullptr, 1));
  CUgraphExec exec = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
  EXPECT_EQ(cuGraphInstantiateWithParams(&exec, graph, &parameters), CUDA_ERROR_INVALID_VALUE);
  EXPECT(parameters.result_out != CUDA_GRAPH_INSTANTIATE_SUCCESS);
}

CASE(ClonesAndEmbeddedGraphsAreSeparate) {
  Device<> device;
  Stream stream;
  Graph graph, parent;
  CUgraphNode node = AddIncrease(graph, {}, device, 1);
  SetAmount(node, 1, 2);
  CUgraph clone = nullptr, embedded = nullptr;
  CUgraphNode twin = nullptr, child = nullptr;
  CHECK(cuGraphClone(&clone, graph));
  CHECK(cuGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  CHECK(cuGraphNodeFindInClone(&twin, node, clone));
  CHECK(cuGraphChildGraphNodeGetGraph(child, &embedded));
  SetAmount(node, 2, 3);
  SetAmount(twin, 2, 20);
  AddIncrease(embedded, List(cuGraphGetNodes, embedded), device, 500);

  Middle();
  EXPECT(List(cuGraphGetNodes, clone) == std::vector<CUgraphNode>{twin});
  EXPECT_EQ(cuGraphNodeFindInClone(&twin, child, clone), CUDA_ERROR_INVALID_VALUE);
  Run(Exec(graph), stream);
  Run(Exec(clone), stream);
  Run(Exec(parent), stream);
  EXPECT_EQ(device.Read()[0], 3 + 20 + 502);
  CHECK(cuGraphDestroy(clone));
}

CASE(AMovedGraphEndsWithItsParent) {
  Device<> device;
  Stream stream;
  CUgraph parent = nullptr;
  CHECK(cuGraphCreate(&parent, 0));
  CUgraphNodeParams parameters{CU_GRAPH_NODE_TYPE_GRAPH};
  CHECK(cuGraphCreate(&parameters.graph.graph, 0));
  CUgraphNode inner = AddIncrease(parameters.graph.graph, {}, device, 1);
  parameters.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
  Append(parent, nullptr, parameters);
  SetAmount(inner, 1, 2);
  Exec exec(parent);
  CHECK(cuGraphDestroy(parent));
  Middle();
  Run(exec, stream);
  EXPECT_EQ(device.Read()[0], 2);
}

CASE(AnExecTakesTheParametersOfAGraphOfItsShape) {
  Device<> device;
  Stream stream;
  auto adding = [&](int amount, int launches = 2) {
    return Graph(stream, [&] {
      for (int i = 0; i < launches; i++) Increase<<<1, 32, 0, stream>>>(device, kCount, amount);
    });
  };
  Graph first = adding(1);
  Exec exec(first);
  CUgraphExecUpdateResultInfo info{};
  for (int amount : {2, 3, 50}) CHECK(cuGraphExecUpdate(exec, adding(amount), &info));
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_SUCCESS);
  CUgraphNode root = List(cuGraphGetRootNodes, first).at(0);
  ChangeAmount(root, 1, 7,
               [&](auto* given) { return cudaGraphExecKernelNodeSetParams(exec, root, given); });
  EXPECT_EQ(cuGraphExecUpdate(exec, adding(9, 3), &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);

  Middle();
  Run(exec, stream);
  EXPECT_EQ(device.Read()[0], 57);
  Graph other;
  CUgraphNode fill = AddFill(other, {AddIncrease(other, {}, device, 1)}, device, 0);
  EXPECT_EQ(cuGraphExecUpdate(exec, other, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  EXPECT(info.errorNode == fill);
}

CASE(AnExecsNodesCanBeChangedAndSwitchedOff) {
  Device<> device, first, second;
  Stream stream;
  Graph graph;
  CUgraphNode fill = AddFill(graph, {}, device, 1);
  CUgraphNode increase = AddIncrease(graph, {fill}, device, 100);
  CUgraphNode copy = AddCopy(graph, increase, first, device);
  cudaGraphExec_t exec = nullptr;
  cudaGraphInstantiateParams parameters{
      cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagUseNodePriority, stream};
  CHECK(cudaGraphInstantiateWithParams(&exec, graph, &parameters));
  cudaMemsetParams five{device, 0, 5, sizeof(int), kCount, 1};
  CHECK(cudaGraphExecMemsetNodeSetParams(exec, fill, &five));
  CHECK(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, second, device, kBytes, cudaMemcpyDefault));
  CHECK(cudaGraphNodeSetEnabled(exec, increase, 0));

  Middle();
  unsigned enabled = 1;
  unsigned long long flags = ~0ULL;
  CHECK(cudaGraphNodeGetEnabled(exec, increase, &enabled));
  CHECK(cudaGraphExecGetFlags(exec, &flags));
  EXPECT_EQ(enabled, 0);
  EXPECT_EQ(flags & cudaGraphInstantiateFlagUpload, 0);
  Run(exec, stream);
  EXPECT(first.Read()[0] == 0 && second.Read()[0] == 5);
  CHECK(cudaGraphNodeSetEnabled(exec, increase, 1));
  Run(exec, stream);
  EXPECT_EQ(second.Read()[0], 105);
  CHECK(cudaGraphExecDestroy(exec));
}

CASE(EventNodesOrderWorkOutsideTheirGraph) {
  Device<> device;
  Pinned<> host;
  Stream producer, stream, consumer;
  Event produced, start, done;
  Graph graph;
  CUgraphNode wait = nullptr, started = nullptr, record = nullptr;
  CHECK(cuGraphAddEventWaitNode(&wait, graph, nullptr, 0, produced));
  CHECK(cuGraphAddEventRecordNode(&started, graph, &wait, 1, start));
  CUgraphNode increase = AddIncrease(graph, {started}, device, 1);
  CHECK(cuGraphAddEventRecordNode(&record, graph, &increase, 1, done));
  Exec exec(graph);
  CHECK(cuEventRecord(done, stream));
  CHECK(cuStreamSynchronize(stream));
  Pause();
  CHECK(cuEventRecord(start, stream));

  Middle();
  CUevent event = nullptr;
  CHECK(cuGraphEventRecordNodeGetEvent(record, &event));
  EXPECT(event == done);
  Linger<<<1, 1, 0, producer>>>();
  WriteRamp<<<1, 32, 0, producer>>>(device, kCount, 10);
  CHECK(cuEventRecord(produced, producer));
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamWaitEvent(consumer, done, 0));
  CopyAsync(host, device, consumer);
  CHECK(cuStreamSynchronize(consumer));
  EXPECT_RAMP(host, kCount, 11);
  float milliseconds = -1;
  CHECK(cuEventElapsedTime(&milliseconds, start, done));
  EXPECT(milliseconds >= 0);
}

CASE(ACaptureCanBeGivenNodesMadeByHand) {
  Device<> device;
  Stream stream;
  Graph graph(stream, [&] {
    WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 0);
    CUstreamCaptureStatus status;
    CUgraph open = nullptr;
    const CUgraphNode* last = nullptr;
    size_t count = 0;
    CHECK(cuStreamGetCaptureInfo(stream, &status, nullptr, &open, &last, nullptr, &count));
    CUgraphNode node = AddIncrease(open, {last, last + count}, device, 10);
    CHECK(cuStreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                            CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    Increase<<<1, 32, 0, stream>>>(device, kCount, 100);
  });
  Middle();
  size_t edges = 0;
  CHECK(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  EXPECT_EQ(edges, 2);
  EXPECT_EQ(cuStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0, 0),
            CUDA_ERROR_ILLEGAL_STATE);
  Run(Exec(graph), stream);
  EXPECT_RAMP(device.Read().data(), kCount, 110);
}

CASE(BatchNodesWriteWords) {
  Device<> device(2);
  Stream stream;
  Graph graph;
  CUstreamBatchMemOpParams write{};
  write.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, Address(device), {5}};
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch{nullptr, 1, &write, 0}, read{};
  CHECK(cuCtxGetCurrent(&batch.ctx));
  CUgraphNode node = nullptr;
  CHECK(cuGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
  Exec exec(graph);
  Run(exec, stream);
  write.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, Address(device + 1), {6}};
  CHECK(cuGraphExecBatchMemOpNodeSetParams(exec, node, &batch));
  Middle();
  Run(exec, stream);
  EXPECT_RAMP(device.Read().data(), 2, 5);
  CHECK(cuGraphBatchMemOpNodeGetParams(node, &read));
  EXPECT(read.count == 1 && read.paramArray[0].writeValue.value == 5);
}

CASE(KernelNodesKeepTheirAttributes) {
  constexpr auto kCarveout = CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
  Device<> device;
  Graph graph;
  CUgraphNode first = AddIncrease(graph, {}, device, 1);
  CUgraphNode second = AddIncrease(graph, {first}, device, 1);
  CUkernelNodeAttrValue value{};
  value.priority = -1;
  CHECK(cuGraphKernelNodeSetAttribute(first, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  CHECK(cuGraphKernelNodeCopyAttributes(second, first));
  value.priority = -2;
  CHECK(cuGraphKernelNodeSetAttribute(first, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  value.sharedMemCarveout = 50;
  CHECK(cuGraphKernelNodeSetAttribute(first, kCarveout, &value));
  Middle();
  CHECK(cuGraphKernelNodeGetAttribute(second, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  EXPECT_EQ(value.priority, -1);
  CHECK(cuGraphKernelNodeGetAttribute(first, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  EXPECT_EQ(value.priority, -2);
}

CASE(AGraphAllocatesAndFreesItsOwnMemory) {
  Device<> result;
  Stream stream;
  Graph graph;
  int* scratch = nullptr;
  CUgraphNode allocation = AddAllocation(graph, nullptr, &scratch), freeing = nullptr;
  CUgraphNode copy = AddCopy(graph, AddFill(graph, {allocation}, scratch, 3), result, scratch);
  CHECK(cuGraphAddMemFreeNode(&freeing, graph, &copy, 1, Address(scratch)));
  Exec exec(graph);
  Middle();
  EXPECT_EQ(TypeOf(allocation), CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  EXPECT_EQ(TypeOf(freeing), CU_GRAPH_NODE_TYPE_MEM_FREE);
  CUdeviceptr freed = 0;
  CHECK(cuGraphMemFreeNodeGetParams(freeing, &freed));
  EXPECT_EQ(freed, Address(scratch));
  Run(exec, stream);
  Run(exec, stream);
  EXPECT_EQ(result.Read()[0], 3);
  cuuint64_t reserved = 0;
  CHECK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved));
  EXPECT(reserved >= kBytes);

  CUgraph clone = nullptr;
  CUgraphExec second = nullptr;
  EXPECT_EQ(cuGraphAddMemFreeNode(&freeing, graph, &copy, 1, freed), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuGraphClone(&clone, graph), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(cuGraphDestroyNode(copy), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(cuGraphInstantiateWithFlags(&second, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
}

CASE(AnAllocationOutlivesItsLaunchUntilAnotherGraphFreesIt) {
  Stream stream;
  Graph allocating, freeing;
  int* kept = nullptr;
  CUgraphNode allocation = AddAllocation(allocating, nullptr, &kept);
  AddFill(allocating, {allocation}, kept, 9);
  CUgraphNode node = nullptr;
  CHECK(cuGraphAddMemFreeNode(&node, freeing, nullptr, 0, Address(kept)));
  Exec allocate(allocating), free(freeing);
  Run(allocate, stream);
  Middle();
  int value = 0;
  CHECK(cuMemcpyDtoH(&value, Address(kept), sizeof value));
  EXPECT_EQ(value, 9);
  EXPECT_EQ(cuGraphLaunch(allocate, stream), CUDA_ERROR_INVALID_VALUE);
  Run(free, stream);
  Run(allocate, stream);
  Run(free, stream);
  CHECK(cuDeviceGraphMemTrim(0));
}

CASE(StreamOrderedAllocationsAreCaptured) {
  Stream stream;
  int *first = nullptr, *second = nullptr, *kept = nullptr;
  Graph graph(stream, [&] {
    CHECK(cudaMallocAsync(&kept, kBytes, stream));
    for (int** scratch : {&first, &second}) {
      CHECK(cudaMallocAsync(scratch, kBytes, stream));
      WriteRamp<<<1, 32, 0, stream>>>(*scratch, kCount, scratch == &first ? 1 : 2);
      CopyAsync(kept, *scratch, stream);
      CHECK(cudaFreeAsync(*scratch, stream));
    }
  });
  CUgraphExec exec = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
  Run(exec, stream);
  Middle();
  EXPECT_EQ(TypeOf(List(cuGraphGetRootNodes, graph).at(0)), CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  Run(exec, stream);
  CHECK(cuGraphExecDestroy(exec));
  std::vector<int> host(kCount);
  CHECK(cudaMemcpy(host.data(), kept, kBytes, cudaMemcpyDeviceToHost));
  EXPECT_RAMP(host.data(), kCount, 2);
  CHECK(cudaFreeAsync(kept, stream));
  CHECK(cudaStreamSynchronize(stream));
}

CASE(AUserObjectOutlastsItsGraphsLastLaunch) {
  std::atomic<int> destroyed{0};
  Device<> device;
  Stream stream;
  CUgraphExec exec = nullptr;
  {
    Graph graph;
    AddIncrease(graph, {}, device, 1);
    CUuserObject object = nullptr;
    CHECK(cuUserObjectCreate(&object, &destroyed, Count, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CHECK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cuUserObjectRelease(object, 1));
  }
  Run(exec, stream);
  Middle();
  {
    Gate gate(stream);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphExecDestroy(exec));
    Pause();
    EXPECT_EQ(destroyed.load(), 0);
  }
  CHECK(cuStreamSynchronize(stream));
  EXPECT(Eventually([&] { return destroyed == 1; }));
  EXPECT_EQ(device.Read()[0], 2);
}

CASE(AGraphIsPrintedToTheProgramsFile) {
  Device<> device;
  Graph graph;
  AddIncrease(graph, {AddIncrease(graph, {}, device, 1)}, device, 2);
  char path[] = "/tmp/graph-XXXXXX";
  close(mkstemp(path));
  CHECK(cuGraphDebugDotPrint(graph, path, CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE));
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  unlink(path);
  EXPECT_EQ(text.find("digraph"), 0);
  EXPECT(text.find("->") != std::string::npos);
  EXPECT_EQ(cuGraphDebugDotPrint(graph, "/no/such/folder/graph.dot", 0),
            CUDA_ERROR_OPERATING_SYSTEM);
}

// The data lies after the word, so that sending changes in the order of their addresses is wrong.
CASE(AGraphWaitsForAWordThatTheHostWritesAfterItsData) {
  constexpr int kGap = 1 << 18;
  Pinned<> host(kGap + kCount, cudaHostAllocMapped);
  Pinned<> later;
  Device<> first, second;
  Stream stream;
  int* data = host + kGap;
  Graph captured(stream, [&] {
    CHECK(cuStreamWaitValue32(stream, Address(host), 1, CU_STREAM_WAIT_VALUE_EQ));
    Copy<<<1, 32, 0, stream>>>(first, data, kCount);
  });
  CUgraph clone = nullptr;
  CHECK(cuGraphClone(&clone, captured));
  Exec exec(clone);
  CHECK(cuGraphDestroy(clone));
  for (int round = 1; round <= 3; round++) {
    host[0] = 0;
    {
      NoMiddle waiting;
      CHECK(cuGraphLaunch(exec, stream));
      CopyAsync(second, later, stream);
      Pause();
      EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
      SetRamp(data, kCount, round);
      SetRamp(later, kCount, 10 * round);
      __atomic_store_n(&host[0], 1, __ATOMIC_RELEASE);
      CHECK(cuStreamSynchronize(stream));
    }
    EXPECT_RAMP(first.Read().data(), kCount, round);
    EXPECT_RAMP(second.Read().data(), kCount, 10 * round);
    Middle();
  }
}

CASE(ABatchNodeWaitsForAWordOfTheHost) {
  Pinned<> word(2, cudaHostAllocMapped);
  Stream stream;
  Graph graph;
  CUstreamBatchMemOpParams wait{};
  wait.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
  wait.waitValue.address = Address(word + 1);
  wait.waitValue.value = 5;
  CUgraphNodeParams batch{CU_GRAPH_NODE_TYPE_BATCH_MEM_OP};
  CHECK(cuCtxGetCurrent(&batch.memOp.ctx));
  batch.memOp.count = 1;
  batch.memOp.paramArray = &wait;
  Append(graph, nullptr, batch);
  Exec exec(graph);
  Middle();
  CHECK(cuGraphLaunch(exec, stream));
  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  __atomic_store_n(&word[1], 6, __ATOMIC_RELEASE);
  CHECK(cuStreamSynchronize(stream));
}
