// A fault in a kernel ends the context, so it has a program of its own.

#include "cases.h"

CASE(IllegalAddressIsReportedByTheNextWaitAndStays) {
  Device<> device;
  Pinned<> host;
  Stream stream, other;
  Event event;
  static std::atomic<int> status{-1};
  Middle();
  {
    Gate gate(stream);
    WriteRamp<<<1, 1, 0, stream>>>(reinterpret_cast<int*>(8), 1, 0);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    CopyAsync(host, device, stream);
    CHECK(cuEventRecord(event, stream));
    CHECK(cuStreamAddCallback(
        stream, [](CUstream, CUresult given, void*) { status = given; }, nullptr, 0));
  }
  constexpr CUresult kFault = CUDA_ERROR_ILLEGAL_ADDRESS;
  CUdeviceptr address = 0;
  int value = 0;
  EXPECT_EQ(cuStreamSynchronize(stream), kFault);
  EXPECT_EQ(cuStreamSynchronize(other), kFault);
  EXPECT_EQ(cuEventSynchronize(event), kFault);
  EXPECT_EQ(cuCtxSynchronize(), kFault);
  EXPECT_EQ(cuMemAlloc(&address, 4096), kFault);
  EXPECT_EQ(cuMemcpyDtoH(&value, Address(device), sizeof value), kFault);
  EXPECT_EQ(cuMemsetD8Async(Address(device), 0, 1, other), kFault);
  Thread([&] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress); });
  WriteRamp<<<1, 32, 0, other>>>(device, kCount, 0);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);

  EXPECT(Eventually([] { return status == CUDA_ERROR_ILLEGAL_ADDRESS; }));

  // A program must still be able to say what happened.
  const char* name = nullptr;
  EXPECT_EQ(cuGetErrorName(kFault, &name), CUDA_SUCCESS);
  EXPECT_EQ(cuDeviceGetCount(&value), CUDA_SUCCESS);
}
