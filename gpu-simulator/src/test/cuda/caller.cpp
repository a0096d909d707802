// Calls the simulator with the types of cuda.h. Returns 0, or the line of the check that failed.
#include <cuda.h>

#define QUOTE(name) #name
#define CALL(name, ...) reinterpret_cast<decltype(&name)>(find(QUOTE(name)))(__VA_ARGS__)
#define EXPECT(condition) \
  if (!(condition)) return __LINE__
#define OK(...) EXPECT(CALL(__VA_ARGS__) == CUDA_SUCCESS)

extern "C" int exercise(void* (*find)(const char*), const char* ptx) {
  int value = 0;
  for (int i = 1; i < CU_DEVICE_ATTRIBUTE_MAX; i++) {
    OK(cuDeviceGetAttribute, &value, CUdevice_attribute(i), 0);
  }
  EXPECT(CALL(cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_MAX, 0) != CUDA_SUCCESS);
  OK(cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
  EXPECT(value == 5);

  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule = 0;
  CUdeviceptr data = 0;
  CUmemGenericAllocationHandle allocation = 0;
  OK(cuMemGetAllocationGranularity, &granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  OK(cuMemAddressReserve, &data, granule, 0, 0, 0);
  OK(cuMemCreate, &allocation, granule, &properties, 0);
  OK(cuMemMap, data, granule, 0, allocation, 0);
  OK(cuMemSetAccess, data, granule, &access, 1);

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUstream stream = nullptr;
  OK(cuLibraryLoadData, &library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
  OK(cuLibraryGetKernel, &kernel, library, "add");
  for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++) {
    OK(cuKernelGetAttribute, &value, CUfunction_attribute(i), kernel, 0);
  }
  OK(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel, 0);
  OK(cuKernelSetCacheConfig, kernel, CU_FUNC_CACHE_PREFER_L1, 0);
  OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);

  CUgraph graph = nullptr;
  CUgraphNode fill = nullptr, launch = nullptr, last = nullptr;
  OK(cuGraphCreate, &graph, 0);
  CUgraphNodeParams node{};
  node.type = CU_GRAPH_NODE_TYPE_MEMSET;
  node.memset = {data, 8, 1000, 4, 1, 2, nullptr};
  OK(cuGraphAddNode, &fill, graph, nullptr, nullptr, 0, &node);

  int amount = 1;
  void* arguments[] = {&data, &amount};
  node = {};
  node.type = CU_GRAPH_NODE_TYPE_KERNEL;
  node.kernel = {nullptr, 1, 2, 1, 3, 1, 1, 0, arguments, nullptr, kernel, nullptr};
  OK(cuGraphAddNode, &launch, graph, &fill, nullptr, 1, &node);

  CUlaunchAttribute attributes[2]{};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  CUlaunchConfig config{1, 1, 1, 5, 2, 2, 60000, stream, attributes, 2};
  CUfunction function = reinterpret_cast<CUfunction>(kernel);
  CUstreamCaptureStatus status{};
  const CUgraphNode* frontier = nullptr;
  size_t count = 0;
  OK(cuStreamBeginCaptureToGraph, stream, graph, &launch, nullptr, 1,
     CU_STREAM_CAPTURE_MODE_RELAXED);
  OK(cuLaunchKernelEx, &config, function, arguments, nullptr);
  OK(cuStreamGetCaptureInfo, stream, &status, nullptr, nullptr, &frontier, nullptr, &count);
  EXPECT(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 && frontier[0] != launch);
  last = frontier[0];
  OK(cuStreamEndCapture, stream, &graph);
  attributes[1].value.cooperative = 1;
  EXPECT(CALL(cuLaunchKernelEx, &config, function, arguments, nullptr) == CUDA_ERROR_NOT_SUPPORTED);

  static int host[4];
  node = {};
  node.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  CUDA_MEMCPY3D& copy = node.memcpy.copyParams;
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = data;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = host;
  copy.dstXInBytes = 4;
  copy.WidthInBytes = 12;
  copy.Height = copy.Depth = 1;
  CUgraphNode copied = nullptr, joined = nullptr, called = nullptr, child = nullptr;
  OK(cuGraphAddNode, &copied, graph, &last, nullptr, 1, &node);
  node = {};
  node.type = CU_GRAPH_NODE_TYPE_EMPTY;
  OK(cuGraphAddNode, &joined, graph, &copied, nullptr, 1, &node);

  CUgraph inner = nullptr;
  OK(cuGraphCreate, &inner, 0);
  node.type = CU_GRAPH_NODE_TYPE_HOST;
  node.host = {[](void* values) { *static_cast<int*>(values) = host[1] + 1; }, host};
  OK(cuGraphAddNode, &called, inner, nullptr, nullptr, 0, &node);
  node = {};
  node.type = CU_GRAPH_NODE_TYPE_GRAPH;
  node.graph.graph = inner;
  OK(cuGraphAddNode, &child, graph, &joined, nullptr, 1, &node);

  CUgraphExec executable = nullptr;
  OK(cuGraphInstantiateWithFlags, &executable, graph, 0);
  amount = 100;
  CUDA_KERNEL_NODE_PARAMS update{function, 1, 2, 1, 3, 1, 1, 0, arguments, nullptr};
  OK(cuGraphExecKernelNodeSetParams, executable, launch, &update);
  OK(cuGraphLaunch, executable, stream);
  OK(cuStreamSynchronize, stream);
  EXPECT(host[0] == 1321 && host[1] == 1320 && host[2] == 300 && host[3] == 1000);
  OK(cuLibraryUnload, library);
  return 0;
}
