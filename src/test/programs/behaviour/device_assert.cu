// A failed assert in a kernel ends the context, so it has a program of its own.
#include <sys/mman.h>

#include <cassert>

#include "cases.h"

__global__ void RequirePositive(const int* values) { assert(values[threadIdx.x] > 0); }

// What the action writes to standard error.
std::string ErrorsOf(const std::function<void()>& action) {
  int file = memfd_create("errors", 0), before = dup(STDERR_FILENO);
  dup2(file, STDERR_FILENO);
  Attempt(action);
  std::fflush(stderr);
  dup2(before, STDERR_FILENO);
  char text[4096] = "";
  EXPECT(pread(file, text, sizeof text - 1, 0) >= 0);
  for (int descriptor : {file, before}) close(descriptor);
  return text;
}

CASE(AFailedAssertIsPrintedAndReportedByTheNextWaitAndStays) {
  Device<> device;
  Stream stream, other;
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1);
  RequirePositive<<<1, 32, 0, stream>>>(device);
  CHECK(cudaStreamSynchronize(stream));
  Middle();
  std::string errors = ErrorsOf([&] {
    CHECK(cudaMemsetAsync(device + 5, 0, sizeof(int), stream));
    RequirePositive<<<1, 32, 0, stream>>>(device);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorAssert);
  });
  for (const char* part : {"device_assert.cu:", "RequirePositive", "thread: [5,0,0]",
                           "Assertion `values[threadIdx.x] > 0` failed."}) {
    if (!EXPECT(errors.find(part) != std::string::npos)) std::printf("%s", errors.c_str());
  }
  CUdeviceptr address = 0;
  EXPECT_EQ(cuStreamSynchronize(other), CUDA_ERROR_ASSERT);
  EXPECT_EQ(cuMemAlloc(&address, 4096), CUDA_ERROR_ASSERT);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
}
