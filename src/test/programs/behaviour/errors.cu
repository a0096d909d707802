// A call that is wrong fails at once with the driver's code, and the program can go on.

#include "cases.h"

__global__ void Count(int* launches) {
  if (threadIdx.x == 0 && blockIdx.x == 0) ++*launches;
}

__global__ void __launch_bounds__(64) CountInSmallBlocks(int* launches) {
  if (threadIdx.x == 0) ++*launches;
}

static CUresult Launch(CUfunction function, int* launches, dim3 grid, dim3 block,
                       unsigned shared_bytes = 0) {
  void* arguments[] = {&launches};
  return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                        nullptr, arguments, nullptr);
}

CASE(BadBlocks) {
  CUfunction count = FunctionOf(Count);
  CUfunction small = FunctionOf(CountInSmallBlocks);
  Device<> launches(1);
  for (int round = 0; round < 2; round++) {
    EXPECT_EQ(Launch(count, launches, 1, 1025), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(Launch(count, launches, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(Launch(count, launches, 1, dim3(32, 32, 2)), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(Launch(count, launches, 1, dim3(1, 1, 65)), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(Launch(count, launches, 1, 1024), CUDA_SUCCESS);
    EXPECT_EQ(Launch(small, launches, 1, 65), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(Launch(small, launches, 1, 64), CUDA_SUCCESS);
  }
  EXPECT_EQ(launches.Read()[0], 4);
}

CASE(BadGridsAfterAGoodLaunchOfTheSameShape) {
  CUfunction count = FunctionOf(Count);
  Device<> launches(1);
  CHECK(Launch(count, launches, 2, 32));
  EXPECT_EQ(Launch(count, launches, 0, 32), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(count, launches, dim3(1, 1, 0), 32), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(count, launches, 1U << 31, 32), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(count, launches, dim3(1, 65536), 32), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(count, launches, dim3(1, 1, 65536), 32), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launches.Read()[0], 1);
}

CASE(SharedMemoryFollowsTheFunctionsLimit) {
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  constexpr int kAboveDefault = 56 << 10;
  CUfunction count = FunctionOf(Count);
  Device<> launches(1);
  for (int round = 0; round < 2; round++) {
    EXPECT_EQ(Launch(count, launches, 1, 32, kAboveDefault), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuFuncSetAttribute(count, kLimit, kAboveDefault));
    EXPECT_EQ(cuFuncSetAttribute(count, kLimit, 1 << 20), CUDA_ERROR_INVALID_VALUE);
    int limit = 0;
    CHECK(cuFuncGetAttribute(&limit, kLimit, count));
    EXPECT_EQ(limit, kAboveDefault);
    EXPECT_EQ(Launch(count, launches, 1, 32, kAboveDefault), CUDA_SUCCESS);
    CHECK(cuFuncSetAttribute(count, kLimit, 48 << 10));
  }
  EXPECT_EQ(launches.Read()[0], 2);
}

CASE(OutOfMemoryAndGoingOn) {
  size_t available = 0, total = 0;
  CHECK(cuMemGetInfo(&available, &total));
  EXPECT(available > 0 && available <= total);
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, total + (2 << 20)), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc(&address, size_t{1} << 46), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);

  // Two of these fit only if the first is really given back.
  size_t most = available / 5 * 3;
  for (int round = 0; round < 2; round++) {
    CUdeviceptr second = 0;
    CHECK(cuMemAlloc(&address, most));
    EXPECT_EQ(cuMemAlloc(&second, most), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuMemFree(address));
  }
  Device<> device;
  WriteRamp<<<1, 32>>>(device, kCount, 1);
  EXPECT_RAMP(device.Read().data(), kCount, 1);
}

CASE(CopiesAndFillsPastAnAllocation) {
  constexpr size_t kSize = 4096;
  Device<char> device(kSize), large(2 * kSize);
  Pinned<char> pinned(2 * kSize);
  std::vector<char> host(2 * kSize, 1);
  CUdeviceptr base = Address(device);
  EXPECT_EQ(cuMemcpyHtoD(base + 1, host.data(), kSize), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(host.data(), base, kSize + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyHtoDAsync(base, pinned, 2 * kSize, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoHAsync(pinned, base, 2 * kSize, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoDAsync(base, Address(large), 2 * kSize, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoDAsync(Address(large), base, 2 * kSize, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8(base, 1, kSize + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32Async(base, 1, kSize / 4 + 1, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(base + 2, 1, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyHtoD(0, host.data(), 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT(device.Read() == std::vector<char>(kSize));
  EXPECT_EQ(host[0], 1);
}

CASE(BadFrees) {
  CUdeviceptr address = 0;
  int value = 0;
  CHECK(cuMemAlloc(&address, 4096));
  EXPECT_EQ(cuMemFree(address + 512), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemFree(address));
  EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(&value, address, sizeof value), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(0), CUDA_SUCCESS);

  void* host = nullptr;
  CHECK(cuMemAllocHost(&host, 4096));
  CHECK(cuMemFreeHost(host));
  EXPECT_EQ(cuMemFreeHost(host), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFreeHost(&value), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuCtxSynchronize());
}

CASE(BadStreamsAndEvents) {
  CUstream stream = nullptr;
  CUevent event = nullptr;
  EXPECT_EQ(cuStreamCreate(&stream, 0x100), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuEventCreate(&event, 0x100), CUDA_ERROR_INVALID_VALUE);
  Event recorded, never_recorded, untimed(cudaEventDisableTiming);
  CHECK(cuEventRecord(recorded, nullptr));
  CHECK(cuEventRecord(untimed, nullptr));
  CHECK(cuCtxSynchronize());
  float milliseconds = 0;
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, recorded, never_recorded), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, recorded, untimed), CUDA_ERROR_INVALID_HANDLE);
  CHECK(cuCtxSynchronize());
}

CASE(NoContextAndNoSuchDevice) {
  Thread([] {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 4096), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
  });
  CUdevice device = 0;
  EXPECT_EQ(cuDeviceGet(&device, 99), CUDA_ERROR_INVALID_DEVICE);
}

CASE(ErrorsHaveNamesAndTexts) {
  const char* text = nullptr;
  CHECK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT_EQ(std::strcmp(text, "CUDA_ERROR_OUT_OF_MEMORY"), 0);
  CHECK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT_EQ(std::strcmp(text, "out of memory"), 0);
  EXPECT_EQ(cuGetErrorString(static_cast<CUresult>(998), &text), CUDA_ERROR_INVALID_VALUE);
}

CASE(CallsForOtherDevicesFailAsTheAttributesSay) {
  constexpr size_t kSize = 2 << 20;
  Device<char> device(kSize);
  bool flushes = (AttributeOf(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS) &
                  CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST) != 0;
  EXPECT_EQ(cuFlushGPUDirectRDMAWrites(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                       CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES),
            flushes ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED);
  int descriptor = -1;
  auto exported = [&](int* target) {
    return cuMemGetHandleForAddressRange(target, Address(device), kSize,
                                         CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
  };
  bool exports = AttributeOf(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED) != 0;
  EXPECT_EQ(exported(&descriptor), exports ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(close(descriptor), exports ? 0 : -1);
  EXPECT(exported(nullptr) != CUDA_SUCCESS);
  EXPECT_EQ(device.Read()[0], 0);
}
