// Stream-ordered pools, the virtual memory API, running out of memory, and sharing between
// processes.

#include <fcntl.h>

#include "allocators.h"

// A child gets what it is to open in a variable.
template <class Value>
std::string Pass(const char* name, const Value& value) {
  std::string text = name + std::string("=");
  for (size_t i = 0; i < sizeof value; i++) {
    unsigned char byte = reinterpret_cast<const unsigned char*>(&value)[i];
    text += {char('a' + byte / 16), char('a' + byte % 16)};
  }
  return text;
}

template <class Value>
Value Passed(const char* name) {
  Value value;
  const char* text = std::getenv(name);
  for (size_t i = 0; i < sizeof value; i++) {
    reinterpret_cast<unsigned char*>(&value)[i] = (text[2 * i] - 'a') * 16 + text[2 * i + 1] - 'a';
  }
  return value;
}

void ExpectChildPasses(const char* name, const std::string& variables) {
  Outcome outcome = InChild(name, variables.c_str());
  if (!EXPECT_EQ(outcome.status, 0)) std::printf("%s", outcome.output.c_str());
}

CASE(StreamOrderedMemoryHoldsItsValues) {
  Stream stream;
  int* values = nullptr;
  CHECK(cudaMallocAsync(&values, kBytes, stream));
  WriteRamp<<<1, 32, 0, stream>>>(values, kCount, 4);
  Middle();
  Pinned<> host;
  CopyAsync(host, values, stream);
  CHECK(cudaFreeAsync(values, stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 4);
}

CASE(AnotherStreamDoesNotGetMemoryThatIsStillInUse) {
  Pool pool;
  Stream held, other;
  Device<> result;
  int* first = pool.Allocate(32 * kMiB, held);
  WriteRamp<<<1, 32, 0, held>>>(first, kCount, 1);
  CHECK(cudaStreamSynchronize(held));
  Linger<<<1, 1, 0, held>>>();
  Copy<<<1, 32, 0, held>>>(result, first, kCount);
  CHECK(cudaFreeAsync(first, held));
  int* second = pool.Allocate(32 * kMiB, other);
  WriteRamp<<<1, 32, 0, other>>>(second, kCount, 500);
  CHECK(cudaFreeAsync(second, other));
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(result.Read().data(), kCount, 1);
}

CASE(PoolDoesNotGrowWhenOneStreamFreesWhatAnotherAllocates) {
  Pool pool;
  pool.Set(cudaMemPoolAttrReleaseThreshold, UINT64_MAX);
  Stream maker, freer;
  for (int round = 0; round < 12; round++) {
    int* values = pool.Allocate(20 * kMiB, maker);
    Follow(freer, maker);
    CHECK(cudaFreeAsync(values, freer));
    Follow(maker, freer);
    CHECK(cudaStreamSynchronize(maker));
  }
  EXPECT(pool.Count(cudaMemPoolAttrReservedMemHigh) <= 128 * kMiB);
  CHECK(cudaDeviceSynchronize());
}

CASE(PoolCountsKeepsAndTrims) {
  Pool pool;
  Stream stream;
  pool.Set(cudaMemPoolAttrReleaseThreshold, UINT64_MAX);
  int* first = pool.Allocate(kMiB, stream);
  int* second = pool.Allocate(2 * kMiB, stream);
  CHECK(cudaFreeAsync(second, stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_EQ(pool.Count(cudaMemPoolAttrUsedMemCurrent), kMiB);
  EXPECT_EQ(pool.Count(cudaMemPoolAttrUsedMemHigh), 3 * kMiB);
  CUmemoryPool owner = nullptr;
  CHECK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, Address(first)));
  EXPECT(owner == pool);
  CHECK(cudaFree(first));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT(pool.Count(cudaMemPoolAttrReservedMemCurrent) >= 3 * kMiB);
  CHECK(cudaMemPoolTrimTo(pool, 0));
  EXPECT_EQ(pool.Count(cudaMemPoolAttrReservedMemCurrent), 0);
}

CASE(PoolGivesMemoryBackAtAWait) {
  Pool pool;
  Stream stream;
  CHECK(cudaFreeAsync(pool.Allocate(kMiB, stream), stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_EQ(pool.Count(cudaMemPoolAttrReservedMemCurrent), 0);
}

CASE(PoolKeepsToItsLimit) {
  Pool pool(cudaMemHandleTypeNone, 32 * kMiB);
  Stream stream;
  void* pointer = nullptr;
  EXPECT_EQ(cudaMallocFromPoolAsync(&pointer, 96 * kMiB, pool, stream), cudaErrorMemoryAllocation);
  CHECK(cudaFreeAsync(pool.Allocate(kMiB, stream), stream));
  CHECK(cudaStreamSynchronize(stream));
}

CASE(AllocationOutlivesItsPool) {
  Stream stream;
  int* values = Pool().Allocate(kBytes, stream);
  WriteRamp<<<1, 32, 0, stream>>>(values, kCount, 2);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(Read(values).data(), kCount, 2);
  CHECK(cudaFreeAsync(values, stream));
  CHECK(cudaStreamSynchronize(stream));
}

CASE(OrdinaryMemoryIsFreedInStreamOrder) {
  Stream stream;
  Pinned<> host;
  int* values = nullptr;
  CHECK(cudaMalloc(&values, 4 * kMiB));
  Linger<<<1, 1, 0, stream>>>();
  WriteRamp<<<1, 32, 0, stream>>>(values, kCount, 6);
  CopyAsync(host, values, stream);
  CHECK(cudaFreeAsync(values, stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 6);
}

CASE(SegmentGrowsAndShrinksInPlace) {
  Reservation segment(size_t{100} << 30);
  CUmemGenericAllocationHandle handles[] = {CreatePhysical(), CreatePhysical()};
  segment.Map(0, handles[0]);
  int* across = segment.Map(1, handles[1]) - kCount / 2;
  WriteRamp<<<1, 32>>>(across, kCount, 9);
  Middle();
  EXPECT_RAMP(Read(across).data(), kCount, 9);
  segment.Unmap(0, 2);
  for (CUmemGenericAllocationHandle handle : handles) CHECK(cuMemRelease(handle));
}

CASE(UnmappedMemoryKeepsItsContents) {
  Reservation range(2 * kGranule);
  CUmemGenericAllocationHandle handle = CreatePhysical();
  WriteRamp<<<1, 32>>>(range.Map(0, handle), kCount, 11);
  range.Unmap(0);
  Middle();
  EXPECT_RAMP(Read(range.Map(1, handle)).data(), kCount, 11);
  range.Unmap(1);
  CHECK(cuMemRelease(handle));
}

CASE(ReadOnlyMappingOutlivesItsHandle) {
  Reservation range(2 * kGranule);
  CUmemGenericAllocationHandle handle = CreatePhysical();
  WriteRamp<<<1, 32>>>(range.Map(0, handle), kCount, 12);
  int* readable = range.Map(1, handle, CU_MEM_ACCESS_FLAGS_PROT_READ);
  range.Unmap(0);
  CHECK(cuMemRelease(handle));
  Middle();
  Device<> device;
  Copy<<<1, 32>>>(device, readable, kCount);
  EXPECT_RAMP(device.Read().data(), kCount, 12);

  CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  unsigned long long access = 0;
  CHECK(cuMemGetAccess(&access, &location, Address(readable)));
  EXPECT_EQ(access, CU_MEM_ACCESS_FLAGS_PROT_READ);
  CUmemGenericAllocationHandle again = 0;
  CHECK(cuMemRetainAllocationHandle(&again, readable + 1));
  CUmemAllocationProp properties{};
  CHECK(cuMemGetAllocationPropertiesFromHandle(&properties, again));
  EXPECT_EQ(properties.requestedHandleTypes, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  EXPECT_RAMP(Read(range.Map(0, again)).data(), kCount, 12);
  CHECK(cuMemRelease(again));
  range.Unmap(0, 2);
}

CASE(EveryAllocatorRunsOutAndGoesOn) {
  constexpr size_t kTooMuch = size_t{400} << 30;
  Stream stream;
  void* pointer = nullptr;
  size_t pitch = 0;
  EXPECT_EQ(cudaMalloc(&pointer, kTooMuch), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMallocPitch(&pointer, &pitch, kMiB, kTooMuch / kMiB), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMallocAsync(&pointer, kTooMuch, stream), cudaErrorMemoryAllocation);
  Device<> device;
  WriteRamp<<<1, 32>>>(device, kCount, 1);
  EXPECT_RAMP(device.Read().data(), kCount, 1);
}

// Too much to checkpoint in a quick test, so it ends before its middle.
ALONE_CASE(PoolGivesWayToAnOrdinaryAllocation) {
  size_t available = 0, total = 0;
  CHECK(cudaMemGetInfo(&available, &total));
  {
    Pool pool;
    Stream stream;
    pool.Set(cudaMemPoolAttrReleaseThreshold, UINT64_MAX);
    CHECK(cudaFreeAsync(pool.Allocate(available / 5 * 3, stream), stream));
    CHECK(cudaStreamSynchronize(stream));
    void* pointer = nullptr;
    CHECK(cudaMalloc(&pointer, available / 5 * 3));
    CHECK(cudaFree(pointer));
  }
  Middle();
}

GPU_CASE(CopyOfOverFourGiB) {
  constexpr size_t kInts = (size_t{1} << 30) + 3 * kCount;
  std::vector<int> host(kInts);
  SetRamp(host.data(), kCount, 1);
  SetRamp(&host[kInts - kCount], kCount, 1000);
  int* device = nullptr;
  CHECK(cudaMalloc(&device, kInts * sizeof(int)));
  CHECK(cudaMemcpy(device, host.data(), kInts * sizeof(int), cudaMemcpyHostToDevice));
  Increase<<<1, 32>>>(device + kInts - kCount, kCount, 5);
  CHECK(cudaMemcpy(host.data(), device, kInts * sizeof(int), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(device));
  EXPECT_RAMP(host.data(), kCount, 1);
  EXPECT_RAMP(&host[kInts - kCount], kCount, 1005);
  Middle();
}

CHILD_CASE(IncreaseSharedAllocation) {
  auto handle = Passed<cudaIpcMemHandle_t>("MEMORY");
  void *values = nullptr, *again = nullptr;
  CHECK(cudaIpcOpenMemHandle(&values, handle, cudaIpcMemLazyEnablePeerAccess));
  CHECK(cudaIpcOpenMemHandle(&again, handle, cudaIpcMemLazyEnablePeerAccess));
  EXPECT(again == values);
  CHECK(cudaIpcCloseMemHandle(again));
  if (std::getenv("EVENT") != nullptr) {
    cudaEvent_t event = nullptr;
    CHECK(cudaIpcOpenEventHandle(&event, Passed<cudaIpcEventHandle_t>("EVENT")));
    CHECK(cudaStreamWaitEvent(nullptr, event));
  }
  Increase<<<1, 32>>>(static_cast<int*>(values), kCount, 100);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaIpcCloseMemHandle(values));
}

UNPROTECTED_CASE(ChildProcessSharesAnAllocation) {
  Device<> neighbour, values;
  WriteRamp<<<1, 32>>>(values, kCount, 1);
  CHECK(cudaDeviceSynchronize());
  cudaIpcMemHandle_t handle;
  CHECK(cudaIpcGetMemHandle(&handle, values));
  void* own = nullptr;
  EXPECT(cudaIpcOpenMemHandle(&own, handle, cudaIpcMemLazyEnablePeerAccess) != cudaSuccess);
  ExpectChildPasses("IncreaseSharedAllocation", Pass("MEMORY", handle));
  EXPECT_RAMP(values.Read().data(), kCount, 101);
  EXPECT_EQ(neighbour.Read()[0], 0);
}

GPU_CASE(ChildProcessWaitsForASharedEvent) {
  Device<> values;
  Stream stream;
  Event event(cudaEventInterprocess | cudaEventDisableTiming);
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t shared;
  CHECK(cudaIpcGetMemHandle(&memory, values));
  CHECK(cudaIpcGetEventHandle(&shared, event));
  Linger<<<1, 1, 0, stream>>>(1500000);
  WriteRamp<<<1, 32, 0, stream>>>(values, kCount, 1);
  CHECK(cudaEventRecord(event, stream));
  ExpectChildPasses("IncreaseSharedAllocation",
                    Pass("MEMORY", memory) + " " + Pass("EVENT", shared));
  EXPECT_RAMP(values.Read().data(), kCount, 101);
}

CHILD_CASE(IncreaseImportedMemory) {
  CUmemGenericAllocationHandle handle = 0;
  CHECK(cuMemImportFromShareableHandle(&handle, reinterpret_cast<void*>(Passed<long>("PHYSICAL")),
                                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  Reservation range(kGranule);
  Increase<<<1, 32>>>(range.Map(0, handle), kCount, 100);
  range.Unmap(0);
  CHECK(cuMemRelease(handle));

  cudaMemPool_t pool = nullptr;
  CHECK(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(Passed<long>("POOL")),
                                             cudaMemHandleTypePosixFileDescriptor, 0));
  auto data = Passed<cudaMemPoolPtrExportData>("POINTER");
  void* values = nullptr;
  CHECK(cudaMemPoolImportPointer(&values, pool, &data));
  Increase<<<1, 32>>>(static_cast<int*>(values), kCount, 200);
  CHECK(cudaFreeAsync(values, nullptr));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemPoolDestroy(pool));
}

UNPROTECTED_CASE(ChildProcessImportsPhysicalMemoryAndAPool) {
  Reservation range(kGranule);
  CUmemGenericAllocationHandle handle = CreatePhysical();
  int* mapped = range.Map(0, handle);
  Pool pool(cudaMemHandleTypePosixFileDescriptor);
  int* neighbour = pool.Allocate(kBytes, nullptr);
  int* pooled = pool.Allocate(kBytes, nullptr);
  for (int* values : {mapped, neighbour, pooled}) WriteRamp<<<1, 32>>>(values, kCount, 1);
  CHECK(cudaDeviceSynchronize());

  int files[2];
  cudaMemPoolPtrExportData data;
  CHECK(cuMemExportToShareableHandle(files, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  CHECK(cuMemRelease(handle));
  CHECK(
      cudaMemPoolExportToShareableHandle(files + 1, pool, cudaMemHandleTypePosixFileDescriptor, 0));
  CHECK(cudaMemPoolExportPointer(&data, pooled));
  for (int file : files) CHECK(fcntl(file, F_SETFD, 0));
  ExpectChildPasses("IncreaseImportedMemory", Pass("PHYSICAL", long{files[0]}) + " " +
                                                  Pass("POOL", long{files[1]}) + " " +
                                                  Pass("POINTER", data));
  for (int file : files) close(file);

  EXPECT_RAMP(Read(mapped).data(), kCount, 101);
  EXPECT_RAMP(Read(pooled).data(), kCount, 201);
  EXPECT_RAMP(Read(neighbour).data(), kCount, 1);
  for (int* values : {neighbour, pooled}) CHECK(cudaFreeAsync(values, nullptr));
  range.Unmap(0);
}
