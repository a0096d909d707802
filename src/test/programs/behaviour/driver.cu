// The driver API as libraries use it: devices, contexts, code, launches, virtual memory, symbols.

#include <sys/wait.h>

#include <fstream>

#include "store_ptx.h"

struct Wide {
  int values[kCount];
};

__global__ void Unpack(int* to, Wide wide) {
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) to[i] = wide.values[i];
}

template <class Value>
static Value PointerAttribute(CUpointer_attribute attribute, const void* pointer) {
  Value value{};
  CHECK(cuPointerGetAttribute(&value, attribute, Address(pointer)));
  return value;
}

static void* Symbol(const char* name, int version, CUdriverProcAddressQueryResult expected,
                    cuuint64_t flags = CU_GET_PROC_ADDRESS_DEFAULT) {
  void* function = nullptr;
  CUdriverProcAddressQueryResult found;
  CHECK(cuGetProcAddress(name, &function, version, flags, &found));
  EXPECT_EQ(found, expected);
  EXPECT_EQ(function != nullptr, expected == CU_GET_PROC_ADDRESS_SUCCESS);
  return function;
}

CASE(DeviceDescribesItselfConsistently) {
  int version = 0, count = 0;
  CUdevice device = -1, by_bus = -1;
  char name[256], bus[32];
  CUuuid uuid;
  size_t bytes = 0, available = 0, total = 0;
  cudaDeviceProp properties;
  CHECK(cuInit(0));
  CHECK(cuDriverGetVersion(&version));
  CHECK(cuDeviceGetCount(&count));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDeviceGetUuid(&uuid, device));
  CHECK(cuDeviceGetPCIBusId(bus, sizeof bus, device));
  CHECK(cuDeviceGetByPCIBusId(&by_bus, bus));
  CHECK(cuDeviceTotalMem(&bytes, device));
  CHECK(cuMemGetInfo(&available, &total));
  CHECK(cudaGetDeviceProperties(&properties, 0));
  EXPECT(version >= 13000 && count >= 1 && name[0] != 0);
  EXPECT_EQ(by_bus, device);
  EXPECT_EQ(total, bytes);
  EXPECT_EQ(std::strcmp(properties.name, name), 0);
  EXPECT_EQ(std::memcmp(&properties.uuid, &uuid, sizeof uuid), 0);
  EXPECT_EQ(std::stoi(bus, nullptr, 16), AttributeOf(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID));
  EXPECT_EQ(AttributeOf(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
}

CASE(EachThreadHasAStackOfContexts) {
  CUcontext primary = nullptr;
  unsigned flags = 0, version = 0;
  int active = 0;
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuCtxGetApiVersion(primary, &version));
  EXPECT(version >= 3020);
  Thread([&] {
    CUcontext context = primary;
    CUdevice device = -1;
    CHECK(cuCtxGetCurrent(&context));
    EXPECT_EQ(context, nullptr);
    EXPECT_EQ(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuCtxPushCurrent(primary));
    CHECK(cuCtxGetDevice(&device));
    EXPECT_EQ(device, 0);
    CHECK(cuCtxPopCurrent(&context));
    EXPECT_EQ(context, primary);
    EXPECT_EQ(cuCtxPopCurrent(&context), CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuCtxSetCurrent(primary));
    CHECK(cuCtxSynchronize());
  });
  CHECK(cuDevicePrimaryCtxRelease(0));
  CHECK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT_EQ(active, 1);
}

CASE(SettingsReadBack) {
  size_t stack = 0;
  CHECK(cuCtxGetLimit(&stack, CU_LIMIT_STACK_SIZE));
  for (size_t wanted : {size_t{2048}, stack}) {
    size_t size = 0;
    CHECK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, wanted));
    CHECK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
    EXPECT_EQ(size, wanted);
  }
  int least = 0, greatest = 0, priority = 0;
  unsigned flags = 0;
  CUstream stream = nullptr;
  CHECK(cuCtxGetStreamPriorityRange(&least, &greatest));
  CHECK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, greatest - 100));
  CHECK(cuStreamGetPriority(stream, &priority));
  CHECK(cuStreamGetFlags(stream, &flags));
  EXPECT_EQ(priority, greatest);
  EXPECT_EQ(flags, CU_STREAM_NON_BLOCKING);
  CHECK(cuStreamDestroy(stream));
}

CASE(EachLoadOfAModuleHasItsOwnGlobals) {
  for (int round = 0; round < 2; round++) {
    CUmodule module = nullptr;
    CUfunction store = nullptr, again = nullptr;
    CUdeviceptr bias = 0;
    size_t size = 0;
    CHECK(cuModuleLoadData(&module, kPtx));
    CHECK(cuModuleGetFunction(&store, module, "store"));
    CHECK(cuModuleGetFunction(&again, module, "store"));
    EXPECT_EQ(again, store);
    EXPECT_EQ(cuModuleGetFunction(&again, module, "absent"), CUDA_ERROR_NOT_FOUND);
    EXPECT_EQ(cuModuleGetGlobal(&bias, &size, module, "absent"), CUDA_ERROR_NOT_FOUND);
    EXPECT_EQ(Store(store, 1), 101);
    CHECK(cuModuleGetGlobal(&bias, &size, module, "bias"));
    EXPECT_EQ(size, sizeof(int));
    CHECK(cuMemsetD32(bias, 200, 1));
    EXPECT_EQ(Store(store, 1), 201);
    CHECK(cuModuleUnload(module));
  }
}

CASE(BadPtxIsExplainedInTheLog) {
  std::string broken = kPtx;
  broken.replace(broken.find("%r0, %r1;"), 3, "] ]");
  char log[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module = nullptr;
  EXPECT_EQ(cuModuleLoadDataEx(&module, broken.c_str(), 2, options, values),
            CUDA_ERROR_INVALID_PTX);
  EXPECT(std::strstr(log, "line ") != nullptr);
}

CASE(LibraryKernelsLaunchAsKernelsAndAsFunctions) {
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr bias = 0;
  size_t offset = 0, size = 0;
  const char* name = nullptr;
  CHECK(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, "store"));
  CHECK(cuKernelGetFunction(&function, kernel));
  CHECK(cuKernelGetName(&name, kernel));
  EXPECT_EQ(std::strcmp(name, "store"), 0);
  CHECK(cuKernelGetParamInfo(kernel, 2, &offset, &size));
  EXPECT_EQ(offset, 16);
  EXPECT_EQ(size, 4);
  CHECK(cuLibraryGetGlobal(&bias, &size, library, "bias"));
  CHECK(cuMemsetD32(bias, 300, 1));
  EXPECT_EQ(Store(reinterpret_cast<CUfunction>(kernel), 1), 301);
  EXPECT_EQ(Store(function, 2), 302);
  for (int wanted : {50 << 10, 60 << 10, 50 << 10}) {
    int of_kernel = 0, of_function = 0;
    CHECK(cuKernelSetAttribute(kLimit, wanted, kernel, 0));
    CHECK(cuKernelGetAttribute(&of_kernel, kLimit, kernel, 0));
    CHECK(cuFuncGetAttribute(&of_function, kLimit, function));
    EXPECT_EQ(of_kernel, wanted);
    EXPECT_EQ(of_function, wanted);
  }
  CHECK(cuLibraryUnload(library));
}

CASE(OccupancyDependsOnTheShape) {
  CUfunction function = FunctionOf(Increase);
  int small = 0, large = 0, flagged = 0;
  size_t shared_bytes = 0;
  CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&small, function, 128, 0));
  CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&large, function, 1024, 0));
  CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&flagged, function, 128, 0, 0));
  CHECK(cuOccupancyAvailableDynamicSMemPerBlock(&shared_bytes, function, 2, 128));
  EXPECT(large >= 1 && small > large && shared_bytes > 0);
  EXPECT_EQ(flagged, small);
}

CASE(ClustersFitWhereTheDeviceHasThem) {
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {2, 1, 1};
  CUlaunchConfig config{2, 1, 1, 32, 1, 1, 0, nullptr, &cluster, 1};
  int clusters = 0;
  CUresult result = cuOccupancyMaxActiveClusters(&clusters, FunctionOf(Increase), &config);
  EXPECT_EQ(result == CUDA_SUCCESS && clusters > 0,
            AttributeOf(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH));
}

CASE(ArgumentsInOneBufferAreCopiedAtTheCall) {
  CUfunction unpack = FunctionOf(Unpack);
  Device<> device(4 * kCount);
  Stream stream;
  struct {
    int* to;
    Wide wide;
  } packed;
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  void* separate[] = {&packed.to, &packed.wide};
  CUlaunchAttribute priority{CU_LAUNCH_ATTRIBUTE_PRIORITY};
  CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, stream, &priority, 1};
  auto prepare = [&](int part) {
    packed.to = device + part * kCount;
    SetRamp(packed.wide.values, kCount, part * kCount);
  };
  Gate gate(stream);
  prepare(0);
  CHECK(cuLaunchKernel(unpack, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, extra));
  prepare(1);
  CHECK(cuLaunchKernelEx(&config, unpack, nullptr, extra));
  prepare(2);
  CHECK(cuLaunchKernelEx(&config, unpack, nullptr, extra));
  prepare(3);
  CHECK(cuLaunchKernelEx(&config, unpack, separate, nullptr));
  EXPECT_EQ(cuLaunchKernelEx(&config, unpack, separate, extra), CUDA_ERROR_INVALID_VALUE);
  gate.Open();
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), 4 * kCount, 0);
}

CASE(VirtualMemoryGrowsAliasesAndMoves) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule = 0;
  CUdeviceptr base = 0;
  CUmemGenericAllocationHandle first, second;
  CHECK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  constexpr size_t kReserved = size_t{90} << 30;
  CHECK(cuMemAddressReserve(&base, kReserved, 0, 0, 0));
  EXPECT_EQ(cuMemCreate(&first, granule + 1, &properties, 0), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemCreate(&first, granule, &properties, 0));
  CHECK(cuMemCreate(&second, granule, &properties, 0));
  CHECK(cuMemMap(base, granule, 0, first, 0));
  CHECK(cuMemMap(base + granule, granule, 0, second, 0));
  CHECK(cuMemSetAccess(base, 2 * granule, &access, 1));
  CHECK(cuMemRelease(first));

  int values[kCount];
  CUdeviceptr across = base + granule - kBytes / 2;
  SetRamp(values, kCount, 0);
  CHECK(cuMemcpyHtoD(across, values, kBytes));
  Increase<<<1, 32>>>(reinterpret_cast<int*>(across), kCount, 1);
  CHECK(cuMemcpyDtoH(values, across, kBytes));
  EXPECT_RAMP(values, kCount, 1);

  CUdeviceptr far = base + kReserved - granule;
  CHECK(cuMemMap(far, granule, 0, second, 0));
  CHECK(cuMemSetAccess(far, granule, &access, 1));
  CHECK(cuMemUnmap(base, 2 * granule));
  CHECK(cuMemcpyDtoH(values, far, kBytes / 2));
  EXPECT_RAMP(values, kCount / 2, kCount / 2 + 1);
  CHECK(cuMemUnmap(far, granule));
  CHECK(cuMemRelease(second));
  CHECK(cuMemAddressFree(base, kReserved));
  CHECK(cuCtxSynchronize());
}

CASE(PointersAreClassified) {
  Device<> device, neighbour;
  Pinned<> pinned;
  int pageable = 0;
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device + 9),
            CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pinned + 9),
            CU_MEMORYTYPE_HOST);
  EXPECT_EQ(PointerAttribute<int*>(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pinned + 9), pinned + 9);
  EXPECT_EQ(PointerAttribute<int*>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 9), device + 0);
  EXPECT_EQ(PointerAttribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, device + 9), kBytes);
  EXPECT(PointerAttribute<cuuint64_t>(CU_POINTER_ATTRIBUTE_BUFFER_ID, device) !=
         PointerAttribute<cuuint64_t>(CU_POINTER_ATTRIBUTE_BUFFER_ID, neighbour));
  EXPECT_EQ(Address(neighbour) % 256, 0);
  unsigned type = 0;
  EXPECT_EQ(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(&pageable)),
            CUDA_ERROR_INVALID_VALUE);

  CUdeviceptr base = 0;
  size_t size = 0;
  CHECK(cuMemGetAddressRange(&base, &size, Address(device + 9)));
  EXPECT_EQ(base, Address(device));
  EXPECT_EQ(size, kBytes);

  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, device + 9));
  EXPECT_EQ(attributes.type, cudaMemoryTypeDevice);
  EXPECT_EQ(attributes.device, 0);
  EXPECT_EQ(attributes.hostPointer, nullptr);
  CHECK(cudaPointerGetAttributes(&attributes, pinned + 9));
  EXPECT_EQ(attributes.type, cudaMemoryTypeHost);
  EXPECT_EQ(attributes.hostPointer, pinned + 9);
  CHECK(cudaPointerGetAttributes(&attributes, &pageable));
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
}

CASE(SymbolsAreChosenByVersion) {
  constexpr auto kFound = CU_GET_PROC_ADDRESS_SUCCESS;
  void* older = Symbol("cuCtxGetDevice", 12080, kFound);
  void* newer = Symbol("cuCtxGetDevice", 13000, kFound);
  EXPECT(older != newer);
  EXPECT_EQ(Symbol("cuCtxGetDevice", 2000, kFound), older);
  CUdevice device = -1;
  CUcontext context = nullptr;
  CHECK(cuCtxGetCurrent(&context));
  Thread([&] { CHECK(reinterpret_cast<decltype(&cuCtxGetDevice_v2)>(newer)(&device, context)); });
  EXPECT_EQ(device, 0);

  EXPECT(Symbol("cuMemAlloc", 3010, kFound) != Symbol("cuMemAlloc", 3020, kFound));
  EXPECT(Symbol("cuLaunchKernel", 13000, kFound) !=
         Symbol("cuLaunchKernel", 13000, kFound, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM));
  Symbol("cuGraphAddNode", 11000, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  Symbol("cuNoSuchCall", 13000, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

CASE(ForkedChildIsRefusedAndDoesNotDisturbItsParent) {
  Device<> device;
  Pinned<> host;
  WriteRamp<<<1, 32>>>(device, kCount, 1);
  Middle();
  pid_t child = fork();
  if (child == 0) {
    alarm(kPatienceSeconds);
    CUdeviceptr address = 0;
    bool refused = EXPECT_EQ(cuMemAlloc(&address, 4096), CUDA_ERROR_NOT_INITIALIZED);
    refused &= EXPECT_EQ(cuMemsetD8(Address(device), 0, kBytes), CUDA_ERROR_NOT_INITIALIZED);
    // Not _exit: the libraries' exit handlers are part of what could disturb the parent.
    std::exit(refused ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  CopyAsync(host, device, nullptr);
  CHECK(cuCtxSynchronize());
  EXPECT_RAMP(host, kCount, 1);
}

template <class Function>
static Function* Versioned(const char* name, int version) {
  return reinterpret_cast<Function*>(Symbol(name, version, CU_GET_PROC_ADDRESS_SUCCESS));
}

CASE(ALibraryFromAFileListsItsKernels) {
  char path[] = "/tmp/store-XXXXXX";
  close(mkstemp(path));
  std::ofstream(path) << kPtx;
  CUlibrary library = nullptr, owner = nullptr;
  CHECK(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  unsigned count = 0;
  CUkernel listed = nullptr, named = nullptr;
  CHECK(cuLibraryGetKernelCount(&count, library));
  CHECK(cuLibraryEnumerateKernels(&listed, 1, library));
  CHECK(cuLibraryGetKernel(&named, library, "store"));
  CHECK(cuKernelGetLibrary(&owner, named));
  EXPECT(count == 1 && listed == named && owner == library);
  CUfunction function = nullptr;
  CUmodule module = nullptr, expected = nullptr;
  CUfunctionLoadingState state;
  CHECK(cuKernelGetFunction(&function, named));
  CHECK(cuFuncLoad(function));
  CHECK(cuFuncGetModule(&module, function));
  CHECK(cuLibraryGetModule(&expected, library));
  CHECK(cuFuncIsLoaded(&state, function));
  EXPECT(module == expected && state == CU_FUNCTION_LOADING_STATE_LOADED);
  EXPECT_EQ(Store(function, 1), 101);
  CHECK(cuLibraryUnload(library));
  unlink(path);
  EXPECT_EQ(cuModuleLoad(&module, path), CUDA_ERROR_FILE_NOT_FOUND);
}

CASE(TheLinkerMakesAnImageAndExplainsBadInput) {
  char log[2048] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUlinkState link = nullptr;
  CHECK(cuLinkCreate(0, nullptr, nullptr, &link));
  CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(kPtx), sizeof kPtx, "store.ptx", 0,
                      nullptr, nullptr));
  Middle();
  void* image = nullptr;
  size_t size = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CHECK(cuLinkComplete(link, &image, &size));
  CHECK(cuModuleLoadData(&module, image));
  CHECK(cuLinkDestroy(link));
  CHECK(cuModuleGetFunction(&function, module, "store"));
  EXPECT_EQ(Store(function, 2), 102);
  CHECK(cuModuleUnload(module));

  char bad[] = ".version 7.0\n.target sm_75\n.address_size 64\nnonsense;\n";
  CHECK(cuLinkCreate(2, options, values, &link));
  EXPECT_EQ(cuLinkAddData(link, CU_JIT_INPUT_PTX, bad, sizeof bad, "bad.ptx", 0, nullptr, nullptr),
            CUDA_ERROR_INVALID_PTX);
  EXPECT(log[0] != '\0');
  CHECK(cuLinkDestroy(link));
}

// The compiler adds its own lines only when the driver's cache does not have the code.
CASE(TheLinkerFillsItsInformationLog) {
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_LOG_VERBOSE};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log), reinterpret_cast<void*>(1)};
  CUlinkState link = nullptr;
  void* image = nullptr;
  size_t size = 0;
  CHECK(cuLinkCreate(3, options, values, &link));
  CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(kPtx), sizeof kPtx, "store.ptx", 0,
                      nullptr, nullptr));
  Middle();
  CHECK(cuLinkComplete(link, &image, &size));
  EXPECT(std::strstr(log, "info    : ") != nullptr);
  CHECK(cuLinkDestroy(link));
}

__host__ __device__ size_t SharedBytes(int threads) { return size_t{100} * threads; }

CASE(TheSuggestedBlockSizeIsTheRuntimes) {
  int grid = 0, block = 0, expected_grid = 0, expected_block = 0;
  CHECK(cuOccupancyMaxPotentialBlockSize(&grid, &block, FunctionOf(Increase), nullptr, 0, 200));
  CHECK(cudaOccupancyMaxPotentialBlockSize(&expected_grid, &expected_block, Increase, 0, 200));
  EXPECT_EQ(grid, expected_grid);
  EXPECT_EQ(block, expected_block);
  CHECK(cuOccupancyMaxPotentialBlockSize(&grid, &block, FunctionOf(Increase), SharedBytes, 0, 0));
  CHECK(cudaOccupancyMaxPotentialBlockSizeVariableSMem(&expected_grid, &expected_block, Increase,
                                                       SharedBytes));
  EXPECT_EQ(grid, expected_grid);
  EXPECT_EQ(block, expected_block);
}

CASE(TheFirstLaunchCallsStillWork) {
  Device<> device;
  CUfunction function = FunctionOf(WriteRamp);
  int* values = device;
  CHECK(Versioned<CUresult(CUfunction, int, int, int)>("cuFuncSetBlockShape", 12000)(function, 32,
                                                                                     1, 1));
  CHECK(Versioned<CUresult(CUfunction, int, void*, unsigned)>("cuParamSetv", 12000)(function, 0,
                                                                                    &values, 8));
  auto* set = Versioned<CUresult(CUfunction, int, unsigned)>("cuParamSeti", 12000);
  CHECK(set(function, 8, kCount));
  CHECK(set(function, 12, 4));
  CHECK(Versioned<CUresult(CUfunction, unsigned)>("cuParamSetSize", 12000)(function, 16));
  CHECK(Versioned<CUresult(CUfunction, int, int)>("cuLaunchGrid", 12000)(function, 1, 1));
  EXPECT_RAMP(device.Read().data(), kCount, 4);
}

CASE(OlderVersionsOfGraphAndContextCallsWork) {
  Device<> device;
  int* values = device;
  int count = kCount, first = 3;
  void* arguments[] = {&values, &count, &first};
  CUDA_KERNEL_NODE_PARAMS_v1 kernel{
      FunctionOf(WriteRamp), 1, 1, 1, 32, 1, 1, 0, arguments, nullptr};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr, empty = nullptr;
  CUgraphExec exec = nullptr;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(Versioned<CUresult(CUgraphNode*, CUgraph, void*, size_t, void*)>(
      "cuGraphAddKernelNode", 11080)(&node, graph, nullptr, 0, &kernel));
  CHECK(cuGraphAddEmptyNode(&empty, graph, nullptr, 0));
  CHECK(Versioned<CUresult(CUgraph, CUgraphNode*, CUgraphNode*, size_t)>(
      "cuGraphAddDependencies", 12000)(graph, &empty, &node, 1));
  CHECK(Versioned<CUresult(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t)>(
      "cuGraphInstantiate", 11080)(&exec, graph, nullptr, nullptr, 0));
  CHECK(cuGraphLaunch(exec, nullptr));
  EXPECT_RAMP(device.Read().data(), kCount, 3);
  CHECK(cuGraphExecDestroy(exec));
  CHECK(cuGraphDestroy(graph));
  CUcontext context = nullptr;
  CHECK(Versioned<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate", 11000)(&context, 0, 0));
  CHECK(cuCtxDestroy(context));
}
