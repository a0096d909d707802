// What a restore has to make again with more than the call that first made it.

#include "cases.h"

static float Elapsed(CUevent from, CUevent to) {
  float milliseconds = 0;
  CHECK(cuEventElapsedTime(&milliseconds, from, to));
  return milliseconds;
}

// A replay records its events anew, so only a lower bound holds for all of them.
CASE(EventsKeepTheirOrderAndDistance) {
  constexpr int kMilliseconds = 40;
  Stream stream;
  Event first, second, third;
  CHECK(cuEventRecord(first, stream));
  Linger<<<1, 1, 0, stream>>>(kMilliseconds * 1000);
  CHECK(cuEventRecord(second, stream));
  CHECK(cuEventSynchronize(second));
  EXPECT(Elapsed(first, second) >= kMilliseconds - 1);
  Middle();
  EXPECT_EQ(cuEventQuery(first), CUDA_SUCCESS);
  Linger<<<1, 1, 0, stream>>>(kMilliseconds * 1000);
  CHECK(cuEventRecord(third, stream));
  CHECK(cuEventSynchronize(third));
  EXPECT(Elapsed(first, second) >= kMilliseconds - 1);
  EXPECT(Elapsed(second, first) <= 1 - kMilliseconds);
  EXPECT(Elapsed(second, third) >= kMilliseconds - 1);
  EXPECT(std::abs(Elapsed(first, second) + Elapsed(second, third) - Elapsed(first, third)) < 1);
}

CASE(AGraphUsesMemoryThatTheProgramMapped) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule = 0;
  CUdeviceptr base = 0;
  CHECK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CHECK(cuMemAddressReserve(&base, 2 * granule, 0, 0, 0));
  for (CUdeviceptr part : {base, base + granule}) {
    CUmemGenericAllocationHandle memory = 0;
    CHECK(cuMemCreate(&memory, granule, &properties, 0));
    CHECK(cuMemMap(part, granule, 0, memory, 0));
    CHECK(cuMemRelease(memory));
  }
  CHECK(cuMemSetAccess(base, 2 * granule, &access, 1));
  int* across_both = reinterpret_cast<int*>(base + granule) - kCount / 2;
  int* scratch = reinterpret_cast<int*>(base);

  Stream stream;
  Pinned<> host;
  CUgraph graph = nullptr;
  WriteRamp<<<1, 32, 0, stream>>>(across_both, kCount, 0);
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cudaMemsetAsync(scratch, 0, kBytes, stream));
  Increase<<<1, 32, 0, stream>>>(across_both, kCount, 10);
  CopyAsync(scratch, across_both, stream);
  CopyAsync(host, scratch, stream);
  CHECK(cuStreamEndCapture(stream, &graph));
  Exec exec(graph);
  CHECK(cuGraphDestroy(graph));
  for (int launches = 1; launches <= 2; launches++) {
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    EXPECT_RAMP(host, kCount, 10 * launches);
    Middle();
  }
  CHECK(cuMemUnmap(base, granule));
  CHECK(cuMemUnmap(base + granule, granule));
  CHECK(cuMemAddressFree(base, 2 * granule));
}
