// Launches, nodes and contexts that need the hardware of compute capability 9.0.

#include <cooperative_groups.h>

#include <set>

#include "graphs.h"

__global__ void SumAcrossTheGrid(int* values) {
  if (threadIdx.x == 0) values[1 + blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  for (int i = 0; blockIdx.x + threadIdx.x == 0 && i < gridDim.x; i++) values[0] += values[1 + i];
}

__global__ void ReadTheNeighbour(int* values) {
  __shared__ int own;
  auto cluster = cooperative_groups::this_cluster();
  own = blockIdx.x;
  cluster.sync();
  values[blockIdx.x] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
  cluster.sync();
}

__global__ void StoreATile(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) int tile[32];
  tile[threadIdx.x] = 100 + threadIdx.x;
  asm volatile("fence.proxy.async.shared::cta;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map),
      "r"(0), "r"(1), "r"(unsigned(__cvta_generic_to_shared(tile)))
      : "memory");
}

__global__ void CountDown(int* values, cudaGraphConditionalHandle condition) {
  values[1]++;
  cudaGraphSetConditional(condition, --values[0] > 0);
}

__global__ void NoteMultiprocessor(int* values) {
  asm volatile("mov.u32 %0, %%smid;" : "=r"(values[blockIdx.x]));
}

static cudaLaunchConfig_t Config(int blocks, int threads, cudaStream_t stream,
                                 cudaLaunchAttribute& attribute) {
  return {dim3(blocks), dim3(threads), 0, stream, &attribute, 1};
}

CASE(ACooperativeGridSynchronisesAndMustFit) {
  Device<> device;
  int* values = device;
  void* arguments[] = {&values};
  void* kernel = reinterpret_cast<void*>(SumAcrossTheGrid);
  CHECK(cudaLaunchCooperativeKernel(kernel, 64, 32, arguments));
  EXPECT_EQ(cudaLaunchCooperativeKernel(kernel, 1 << 20, 32, arguments),
            cudaErrorCooperativeLaunchTooLarge);
  EXPECT_EQ(device.Read()[0], 63 * 32);
}

CASE(BlocksOfAClusterShareMemory) {
  Device<> device;
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = Config(8, 1, nullptr, cluster);
  CHECK(cudaLaunchKernelEx(&config, ReadTheNeighbour, static_cast<int*>(device)));
  EXPECT_EQ(device.Read()[6], 7);
  int size = 0;
  CHECK(cudaOccupancyMaxPotentialClusterSize(&size, ReadTheNeighbour, &config));
  EXPECT(size >= 2);
  config.gridDim = 7;
  EXPECT(cudaLaunchKernelEx(&config, ReadTheNeighbour, static_cast<int*>(device)) != cudaSuccess);
}

CASE(ATensorMapDescribesItsMemory) {
  Device<> first, second;
  CUtensorMap map;
  cuuint64_t sizes[] = {32, 4}, strides[] = {128};
  cuuint32_t box[] = {32, 1}, steps[] = {1, 1};
  auto encode = [&](void* address) {
    return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, address, sizes, strides,
                                  box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  EXPECT_EQ(encode(first + 1), CUDA_ERROR_INVALID_VALUE);
  CHECK(encode(first));
  Middle();
  StoreATile<<<1, 32>>>(map);
  CHECK(cuTensorMapReplaceAddress(&map, second));
  StoreATile<<<1, 32>>>(map);
  EXPECT_RAMP(first.Read().data() + 32, 32, 100);
  EXPECT_RAMP(second.Read().data() + 32, 32, 100);
}

CASE(ALaunchRecordsItsOwnEvent) {
  Device<> device;
  Stream stream, other;
  Event event(cudaEventDisableTiming);
  cudaLaunchAttribute completion{cudaLaunchAttributeLaunchCompletionEvent};
  completion.val.launchCompletionEvent = {event, 0};
  cudaLaunchConfig_t config = Config(1, 32, stream, completion);
  Middle();
  {
    Gate gate(stream);
    CHECK(cudaLaunchKernelEx(&config, WriteRamp, static_cast<int*>(device), kCount, 1));
    EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
  }
  CHECK(cuEventSynchronize(event));
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 1);
}

CASE(AProgrammaticEdgeIsNotListedWithoutItsData) {
  Device<> device;
  Stream stream;
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = Config(1, 1, stream, early);
  Graph graph(stream, [&] {
    Linger<<<1, 1, 0, stream>>>(1);
    CHECK(cudaLaunchKernelEx(&config, Linger, 1));
  });
  CUgraphNode from = nullptr, to = nullptr;
  CUgraphEdgeData edge{};
  size_t count = 1;
  EXPECT_EQ(cuGraphGetEdges(graph, &from, &to, nullptr, &count), CUDA_ERROR_LOSSY_QUERY);
  CHECK(cuGraphGetEdges(graph, &from, &to, &edge, &count));
  EXPECT_EQ(edge.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
  Run(Exec(graph), stream);
}

CASE(AStreamKeepsAWindowOfTheCache) {
  Device<> device;
  Stream stream;
  cudaStreamAttrValue value{};
  value.accessPolicyWindow = {device, kBytes, 1, cudaAccessPropertyPersisting,
                              cudaAccessPropertyStreaming};
  CHECK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1);
  value = {};
  CHECK(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  EXPECT(value.accessPolicyWindow.base_ptr == device);
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaCtxResetPersistingL2Cache());
}

CASE(TheLinkerJoinsTwoInputs) {
  std::string start = ".version 7.0\n.target sm_75\n.address_size 64\n";
  std::string inputs[] = {
      start + ".visible .func (.param .b32 out) answer() { st.param.b32 [out], 42; ret; }",
      start + R"(.extern .func (.param .b32 out) answer();
      .visible .entry ask(.param .u64 target) {
        .reg .b32 %r; .reg .b64 %p;
        { .param .b32 out; call (out), answer, (); ld.param.b32 %r, [out]; }
        ld.param.u64 %p, [target]; st.u32 [%p], %r; ret;
      })"};
  CUlinkState link = nullptr;
  CHECK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (std::string& input : inputs) {
    CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, input.data(), input.size() + 1, nullptr, 0, nullptr,
                        nullptr));
  }
  void* image = nullptr;
  size_t size = 0;
  CUmodule module = nullptr;
  CUfunction ask = nullptr;
  CHECK(cuLinkComplete(link, &image, &size));
  CHECK(cuModuleLoadData(&module, image));
  CHECK(cuLinkDestroy(link));
  CHECK(cuModuleGetFunction(&ask, module, "ask"));
  Device<> device;
  int* target = device;
  void* arguments[] = {&target};
  CHECK(cuLaunchKernel(ask, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(device.Read()[0], 42);
  CHECK(cuModuleUnload(module));
}

CASE(AGreenContextRunsOnItsOwnMultiprocessors) {
  Device<> device;
  CUdevResource whole, groups[2], rest, own;
  unsigned count = 2;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr, found = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  FunctionOf(NoteMultiprocessor);
  CHECK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(groups, &count, &whole, &rest, 0, 8));
  EXPECT_EQ(2 * groups[0].sm.smCount + rest.sm.smCount, whole.sm.smCount);
  CHECK(cuDevResourceGenerateDesc(&description, &groups[1], 1));
  CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  Middle();
  CHECK(cuGreenCtxGetDevResource(green, &own, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuStreamGetGreenCtx(stream, &found));
  EXPECT(found == green && own.sm.smCount == groups[1].sm.smCount);
  CHECK(cuCtxFromGreenCtx(&context, green));
  CHECK(cuCtxPushCurrent(context));
  for (CUstream each : {stream, CUstream{}}) {
    NoteMultiprocessor<<<kCount, 32, 0, each>>>(device);
    CHECK(cudaStreamSynchronize(each));
    std::vector<int> used = device.Read();
    EXPECT(std::set<int>(used.begin(), used.end()).size() <= own.sm.smCount);
  }
  CHECK(cuCtxPopCurrent(&context));
  CHECK(cuStreamDestroy(stream));
  CHECK(cuGreenCtxDestroy(green));
}

CASE(AConditionalNodeLoopsUntilItsKernelSaysStop) {
  Device<> device;
  Stream stream;
  Graph graph;
  CUgraphNodeParams loop{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  loop.conditional = {0, CU_GRAPH_COND_TYPE_WHILE, 1};
  CHECK(cuCtxGetCurrent(&loop.conditional.ctx));
  CHECK(cuGraphConditionalHandleCreate(&loop.conditional.handle, graph, loop.conditional.ctx, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNode node = nullptr;
  CHECK(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  CHECK(cuStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                    CU_STREAM_CAPTURE_MODE_GLOBAL));
  CountDown<<<1, 1, 0, stream>>>(device, loop.conditional.handle);
  CHECK(cuStreamEndCapture(stream, nullptr));
  Middle();
  WriteRamp<<<1, 1, 0, stream>>>(device, 1, 9);
  Run(Exec(graph), stream);
  EXPECT_EQ(device.Read()[1], 9);
}

// A restore must repeat the handle although the one before it is gone, and the graph too.
CASE(AnExecKeepsItsConditionAfterItsGraphIsGone) {
  Device<> device;
  Stream stream;
  CUcontext context = nullptr;
  CUgraphConditionalHandle unused = 0;
  CUgraphExec exec = nullptr;
  CHECK(cuCtxGetCurrent(&context));
  CHECK(cuGraphConditionalHandleCreate(&unused, Graph(), context, 0, 0));
  {
    Graph graph;
    CUgraphNodeParams loop{CU_GRAPH_NODE_TYPE_CONDITIONAL};
    loop.conditional = {0, CU_GRAPH_COND_TYPE_WHILE, 1, nullptr, context};
    CHECK(cuGraphConditionalHandleCreate(&loop.conditional.handle, graph, context, 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNode node = nullptr;
    CHECK(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    CHECK(cuStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      CU_STREAM_CAPTURE_MODE_GLOBAL));
    CountDown<<<1, 1, 0, stream>>>(device, loop.conditional.handle);
    CHECK(cuStreamEndCapture(stream, nullptr));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
  }
  for (int total : {4, 8}) {
    WriteRamp<<<1, 1, 0, stream>>>(device, 1, 4);
    Run(exec, stream);
    EXPECT_EQ(device.Read()[1], total);
    Middle();
  }
  CHECK(cuGraphExecDestroy(exec));
}

CASE(AGreenContextOrdersItsBlockingStreamsWithItsDefaultStream) {
  Device<> device;
  CUdevResource whole, group;
  unsigned count = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  CHECK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(&group, &count, &whole, nullptr, 0, 8));
  CHECK(cuDevResourceGenerateDesc(&description, &group, 1));
  CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuCtxFromGreenCtx(&context, green));
  CHECK(cuCtxPushCurrent(context));
  {
    Stream blocking(cudaStreamDefault);
    for (int first : {1, 100}) {
      Linger<<<1, 1, 0, blocking>>>();
      WriteRamp<<<1, 32, 0, blocking>>>(device, kCount, first);
      Middle();
      Increase<<<1, 32>>>(device, kCount, 10);
      Linger<<<1, 1>>>();
      Increase<<<1, 32, 0, blocking>>>(device, kCount, 10);
      EXPECT_RAMP(device.Read().data(), kCount, first + 20);
    }
  }
  CHECK(cuCtxPopCurrent(&context));
  CHECK(cuGreenCtxDestroy(green));
}

UNPROTECTED_CASE(AGraphForKernelsToLaunchRunsFromTheHostToo) {
  Device<> device;
  Stream stream;
  Graph graph(stream, [&] { WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 2); });
  CUgraphExec exec = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
  CHECK(cuGraphUpload(exec, stream));
  Run(exec, stream);
  EXPECT_RAMP(device.Read().data(), kCount, 2);
  CHECK(cuGraphExecDestroy(exec));
}
