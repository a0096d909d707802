// Pools of host and managed memory, and physical memory on the host.
#include "allocators.h"

CUmemGenericAllocationHandle CreateOnHost() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  CUmemGenericAllocationHandle handle = 0;
  CHECK(cuMemCreate(&handle, kGranule, &properties, 0));
  return handle;
}

CUresult OpenToHost(const void* mapping, size_t bytes = kGranule) {
  CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  return cuMemSetAccess(Address(mapping), bytes, &access, 1);
}

void ExpectHostAndKernelTakeTurns(int* values, cudaStream_t stream) {
  CHECK(cudaStreamSynchronize(stream));
  for (int first : {1, 100}) {
    SetRamp(values, kCount, first);
    Increase<<<1, 32, 0, stream>>>(values, kCount, 5);
    Middle();
    CHECK(cudaStreamSynchronize(stream));
    EXPECT_RAMP(values, kCount, first + 5);
  }
}

CASE(AHostPoolServesCopiesAndThenKernels) {
  EXPECT_EQ(AttributeOf(CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED), 1);
  Pool pool(cudaMemAllocationTypePinned, cudaMemLocationTypeHostNuma);
  Stream stream;
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  cudaMemAccessFlags flags;
  CHECK(cudaMemPoolGetAccess(&flags, pool, &access.location));
  EXPECT_EQ(flags, cudaMemAccessFlagsProtNone);
  CHECK(cudaMemPoolSetAccess(pool, &access, 1));
  CHECK(cudaMemPoolGetAccess(&flags, pool, &access.location));
  EXPECT_EQ(flags, cudaMemAccessFlagsProtReadWrite);

  Device<> device;
  int* values = pool.Allocate(kBytes, stream);
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 3);
  CopyAsync(values, device, stream);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(values, kCount, 3);
  ExpectHostAndKernelTakeTurns(values, stream);

  CUmemoryPool owner = nullptr;
  CHECK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, Address(values)));
  EXPECT(owner == pool);
  EXPECT(pool.Count(cudaMemPoolAttrUsedMemCurrent) >= kBytes);
  CHECK(cudaFreeAsync(values, stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_EQ(pool.Count(cudaMemPoolAttrUsedMemCurrent), 0);
  EXPECT_EQ(pool.Count(cudaMemPoolAttrReservedMemCurrent), 0);
}

CASE(AHostPoolReusesMemoryButNotWhileAnotherStreamNeedsIt) {
  Pool pool(cudaMemAllocationTypePinned, cudaMemLocationTypeHost);
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  CHECK(cudaMemPoolSetAccess(pool, &access, 1));
  pool.Set(cudaMemPoolAttrReleaseThreshold, UINT64_MAX);
  Stream held, other;
  Device<> result;
  for (int round = 0; round < 100; round++) CHECK(cudaFreeAsync(pool.Allocate(kMiB, held), held));
  EXPECT(pool.Count(cudaMemPoolAttrReservedMemHigh) <= 64 * kMiB);
  Middle();
  int* first = pool.Allocate(kMiB, held);
  WriteRamp<<<1, 32, 0, held>>>(first, kCount, 1);
  Linger<<<1, 1, 0, held>>>();
  Copy<<<1, 32, 0, held>>>(result, first, kCount);
  CHECK(cudaFreeAsync(first, held));
  int* second = pool.Allocate(kMiB, other);
  WriteRamp<<<1, 32, 0, other>>>(second, kCount, 500);
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(result.Read().data(), kCount, 1);
  CHECK(cudaFree(second));
}

CASE(AManagedPoolsMemoryOutlivesIt) {
  Stream stream;
  int* values =
      Pool(cudaMemAllocationTypeManaged, cudaMemLocationTypeNone).Allocate(kBytes, stream);
  ExpectHostAndKernelTakeTurns(values, stream);
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, values));
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  CHECK(cudaFreeAsync(values, stream));
  CHECK(cudaStreamSynchronize(stream));
}

CASE(EachLocationHasItsOwnDefaultAndCurrentPool) {
  constexpr auto kPinned = CU_MEM_ALLOCATION_TYPE_PINNED;
  CUmemLocation host{CU_MEM_LOCATION_TYPE_HOST, 0}, device{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemLocation nowhere{CU_MEM_LOCATION_TYPE_NONE, 0};
  CUmemoryPool usual = nullptr, found = nullptr;
  CHECK(cuMemGetDefaultMemPool(&usual, &host, kPinned));
  CHECK(cuMemGetDefaultMemPool(&found, &device, kPinned));
  EXPECT(found != usual);
  EXPECT_EQ(cuMemGetDefaultMemPool(&found, &nowhere, kPinned), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemPoolDestroy(usual), CUDA_ERROR_INVALID_VALUE);
  {
    Pool own(cudaMemAllocationTypePinned, cudaMemLocationTypeHost);
    EXPECT_EQ(cuMemSetMemPool(&device, kPinned, own), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemSetMemPool(&host, kPinned, own));
    CHECK(cuMemGetMemPool(&found, &host, kPinned));
    EXPECT(found == own);
  }
  CHECK(cuMemGetMemPool(&found, &host, kPinned));
  EXPECT(found == usual);

  CUmemPoolProps shareable{kPinned, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, host};
  EXPECT_EQ(cuMemPoolCreate(&found, &shareable), CUDA_ERROR_INVALID_VALUE);
}

CASE(HostAndKernelShareTwoMappingsOfHostMemory) {
  EXPECT_EQ(AttributeOf(CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED), 1);
  Reservation range(2 * kGranule);
  Stream stream;
  CUmemGenericAllocationHandle handles[] = {CreateOnHost(), CreateOnHost()};
  int* start = range.Map(0, handles[0]);
  int* across = range.Map(1, handles[1]) - kCount / 2;
  for (CUmemGenericAllocationHandle handle : handles) CHECK(cuMemRelease(handle));
  CHECK(OpenToHost(start, 2 * kGranule));
  ExpectHostAndKernelTakeTurns(across, stream);

  Device<> device;
  SetRamp(across, kCount, 40);
  CopyAsync(device, across, stream);
  Increase<<<1, 32, 0, stream>>>(device, kCount, 2);
  CopyAsync(across, device, stream);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(across, kCount, 42);

  CUmemLocation host{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  unsigned long long access = 0;
  CHECK(cuMemGetAccess(&access, &host, Address(start)));
  EXPECT_EQ(access, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  range.Unmap(0, 2);
}

CASE(UnmappedHostMemoryKeepsWhatHostAndKernelWrote) {
  Reservation range(2 * kGranule);
  CUmemGenericAllocationHandle handle = CreateOnHost();
  int* values = range.Map(0, handle);
  WriteRamp<<<1, 32>>>(values, kCount, 11);
  CHECK(cudaDeviceSynchronize());
  CHECK(OpenToHost(values));
  EXPECT_RAMP(values, kCount, 11);
  SetRamp(values + kCount, kCount, 11 + kCount);
  CHECK(cuMemUnmap(Address(values), kGranule));
  Middle();

  // This time only the host has access.
  values += kGranule / sizeof(int);
  CHECK(cuMemMap(Address(values), kGranule, 0, handle, 0));
  CHECK(OpenToHost(values));
  EXPECT_RAMP(values, 2 * kCount, 11);
  CUmemAllocationProp properties{};
  CHECK(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
  EXPECT_EQ(properties.location.type, CU_MEM_LOCATION_TYPE_HOST_NUMA);
  range.Unmap(1);
  CHECK(cuMemRelease(handle));
}

CASE(ASegmentGoesOnFromTheDeviceIntoHostMemory) {
  Reservation range(2 * kGranule);
  CUmemGenericAllocationHandle handles[] = {CreatePhysical(), CreateOnHost()};
  int* start = range.Map(0, handles[0]);
  int* across = range.Map(1, handles[1]) - kCount / 2;
  WriteRamp<<<1, 32>>>(across, kCount, 9);
  Middle();
  Device<> device;
  Copy<<<1, 32>>>(device, across, kCount);
  EXPECT_RAMP(device.Read().data(), kCount, 9);
  EXPECT(OpenToHost(start) != CUDA_SUCCESS);
  range.Unmap(0, 2);
  for (CUmemGenericAllocationHandle handle : handles) CHECK(cuMemRelease(handle));
}

CASE(ASecondMappingThatTheHostCanAccessIsCoherentOrRefused) {
  Reservation range(2 * kGranule);
  CUmemGenericAllocationHandle handle = CreateOnHost();
  int* first = range.Map(0, handle);
  int* second = range.Map(1, handle);
  CHECK(cuMemRelease(handle));
  if (CUresult result = OpenToHost(first, 2 * kGranule); result == CUDA_SUCCESS) {
    SetRamp(first, kCount, 2);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    EXPECT_RAMP(second, kCount, 2);
  } else {
    EXPECT_EQ(result, CUDA_ERROR_NOT_SUPPORTED);
  }
  range.Unmap(0, 2);
}
