// What the programs about allocators share.
#pragma once

#include "cases.h"

constexpr size_t kMiB = 1 << 20;
constexpr size_t kGranule = 2 * kMiB;

struct Pool : Owned<cudaMemPool_t> {
  explicit Pool(cudaMemAllocationHandleType handles = cudaMemHandleTypeNone, size_t limit = 0) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.handleTypes = handles;
    properties.location = {cudaMemLocationTypeDevice, 0};
    properties.maxSize = limit;
    CHECK(cudaMemPoolCreate(&handle_, &properties));
  }
  Pool(cudaMemAllocationType type, cudaMemLocationType location) {
    cudaMemPoolProps properties{};
    properties.allocType = type;
    properties.location = {location, 0};
    CHECK(cudaMemPoolCreate(&handle_, &properties));
  }
  ~Pool() { EXPECT_EQ(cudaMemPoolDestroy(handle_), cudaSuccess); }

  int* Allocate(size_t bytes, cudaStream_t stream) const {
    int* pointer = nullptr;
    CHECK(cudaMallocFromPoolAsync(&pointer, bytes, handle_, stream));
    return pointer;
  }

  uint64_t Count(cudaMemPoolAttr attribute) const {
    uint64_t value = 0;
    CHECK(cudaMemPoolGetAttribute(handle_, attribute, &value));
    return value;
  }

  void Set(cudaMemPoolAttr attribute, uint64_t value) const {
    CHECK(cudaMemPoolSetAttribute(handle_, attribute, &value));
  }
};

inline CUmemGenericAllocationHandle CreatePhysical(size_t bytes = kGranule) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle = 0;
  CHECK(cuMemCreate(&handle, bytes, &properties, 0));
  return handle;
}

struct Reservation {
  explicit Reservation(size_t bytes) : bytes(bytes) {
    CHECK(cuMemAddressReserve(&start, bytes, 0, 0, 0));
  }
  ~Reservation() { EXPECT_EQ(cuMemAddressFree(start, bytes), CUDA_SUCCESS); }

  int* Map(int granule, CUmemGenericAllocationHandle handle,
           CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) const {
    CUdeviceptr address = start + granule * kGranule;
    CHECK(cuMemMap(address, kGranule, 0, handle, 0));
    CUmemAccessDesc description{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, access};
    CHECK(cuMemSetAccess(address, kGranule, &description, 1));
    return reinterpret_cast<int*>(address);
  }

  void Unmap(int granule, int count = 1) const {
    CHECK(cudaDeviceSynchronize());
    CHECK(cuMemUnmap(start + granule * kGranule, count * kGranule));
  }

  CUdeviceptr start = 0;
  size_t bytes;
};

inline std::vector<int> Read(const int* device) {
  std::vector<int> values(kCount);
  CHECK(cudaMemcpy(values.data(), device, kBytes, cudaMemcpyDeviceToHost));
  return values;
}
