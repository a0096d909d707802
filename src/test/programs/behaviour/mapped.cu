// Kernels that read and write pinned host memory directly.

#include "cases.h"

constexpr int kRounds = 10;

struct Buffers {
  char tag;
  int* to;
  const int* from;
};

__global__ void CopyThroughStruct(Buffers buffers) {
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) buffers.to[i] = buffers.from[i];
}

__global__ void IncreaseThroughTable(int** table) { ++**table; }

__global__ void WriteEvenBytes(unsigned char* bytes) { bytes[2 * threadIdx.x] = 1; }

// Every case holds for memory that is mapped by request, and for memory that is only passed.
#define PINNED_CASE(name)                                                 \
  static void name(int* host, int* mapped);                               \
  CASE(name##WhenMapped) {                                                \
    Pinned<> host(kCount, cudaHostAllocMapped);                           \
    int* mapped = nullptr;                                                \
    CHECK(cudaHostGetDevicePointer(&mapped, static_cast<int*>(host), 0)); \
    name(host, mapped);                                                   \
  }                                                                       \
  CASE(name##WhenPassed) {                                                \
    Pinned<> host(3 * kCount);                                            \
    name(host + kCount + 1, host + kCount + 1);                           \
  }                                                                       \
  static void name(int* host, int* mapped)

PINNED_CASE(HostAndKernelTakeTurns) {
  Stream stream;
  SetRamp(host, kCount, 0);
  for (int round = 0; round < kRounds; round++) {
    Increase<<<1, 32, 0, stream>>>(mapped, kCount, 1);
    CHECK(cudaStreamSynchronize(stream));
    EXPECT_RAMP(host, kCount, 11 * round + 1);
    SetRamp(host, kCount, 11 * round + 11);
  }
}

PINNED_CASE(HostRestoresTheValueThatAKernelChanged) {
  for (int round = 0; round < 3; round++) {
    SetRamp(host, kCount, 0);
    Increase<<<1, 32>>>(mapped, kCount, 1);
    CHECK(cudaDeviceSynchronize());
    EXPECT_RAMP(host, kCount, 1);
  }
}

PINNED_CASE(HostWritesBetweenLaunchesWithNoWait) {
  constexpr int kSlice = kCount / kRounds;
  Device<> device;
  for (int start = 0; start < kCount; start += kSlice) {
    SetRamp(host + start, kSlice, start + 5);
    Copy<<<1, 32>>>(device + start, mapped + start, kSlice);
  }
  EXPECT_RAMP(device.Read().data(), kCount, 5);
}

PINNED_CASE(CallbackAndKernelTakeTurns) {
  Stream stream;
  for (int round = 0; round < kRounds; round++) {
    OnHost(stream, [=] {
      if (round > 0) EXPECT_RAMP(host, kCount, 100 * (round - 1) + 1);
      SetRamp(host, kCount, 100 * round);
    });
    Increase<<<1, 32, 0, stream>>>(mapped, kCount, 1);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 100 * (kRounds - 1) + 1);
}

PINNED_CASE(HostWritesWhileTheLaunchIsHeld) {
  Stream stream;
  Gate gate(stream);
  Increase<<<1, 32, 0, stream>>>(mapped, kCount, 1);
  SetRamp(host, kCount, 40);
  gate.Open();
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 41);
}

PINNED_CASE(HostAndKernelWriteNeighbouringBytes) {
  auto* bytes = reinterpret_cast<unsigned char*>(host);
  unsigned char expected[128];
  WriteEvenBytes<<<1, 64>>>(reinterpret_cast<unsigned char*>(mapped));
  for (int i = 1; i < 128; i += 2) bytes[i] = 2;
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < 128; i++) expected[i] = 1 + i % 2;
  EXPECT_BYTES(bytes, expected, 128);
  Device<unsigned char> device(128);
  CopyAsync(device, bytes, nullptr, 128);
  EXPECT_BYTES(device.Read().data(), expected, 128);
}

PINNED_CASE(CopiesAndKernelsShareABuffer) {
  Device<> device;
  Stream stream;
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 0);
  for (int round = 0; round < kRounds; round++) {
    CopyAsync(host, device, stream);
    Increase<<<1, 32, 0, stream>>>(mapped, kCount, 1);
    CopyAsync(device, host, stream);
    Increase<<<1, 32, 0, stream>>>(device, kCount, 10);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 11 * kRounds);
  EXPECT_RAMP(host, kCount, 11 * kRounds - 10);
}

PINNED_CASE(KernelRestoresTheValueThatACopyChanged) {
  Device<> device;
  Stream stream;
  SetRamp(host, kCount, 0);
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 5);
  Linger<<<1, 1, 0, stream>>>();
  CopyAsync(host, device, stream);
  Linger<<<1, 1, 0, stream>>>();
  WriteRamp<<<1, 32, 0, stream>>>(mapped, kCount, 0);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 0);
}

PINNED_CASE(KernelWritesTheSourceOfAPendingCopy) {
  Device<> device;
  Stream stream;
  OnHost(stream, [=] {
    Pause();
    SetRamp(host, kCount, 0);
  });
  CopyAsync(device, host, stream);
  Increase<<<1, 32, 0, stream>>>(mapped, kCount, 1);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 0);
  EXPECT_RAMP(host, kCount, 1);
}

PINNED_CASE(TwoStreamsWriteHalfEach) {
  constexpr int kHalf = kCount / 2;
  Stream slow, quick;
  Linger<<<1, 1, 0, slow>>>();
  WriteRamp<<<1, 32, 0, slow>>>(mapped, kHalf, 1);
  WriteRamp<<<1, 32, 0, quick>>>(mapped + kHalf, kHalf, 2000);
  CHECK(cudaStreamSynchronize(quick));
  EXPECT_RAMP(host + kHalf, kHalf, 2000);
  SetRamp(host + kHalf, kHalf, kHalf + 1);
  CHECK(cudaStreamSynchronize(slow));
  EXPECT_RAMP(host, kCount, 1);
}

PINNED_CASE(CopyInAnotherStreamReadsWhatAKernelWrote) {
  Device<> device;
  Stream writer, reader;
  Linger<<<1, 1, 0, writer>>>();
  WriteRamp<<<1, 32, 0, writer>>>(mapped, kCount, 3);
  Follow(reader, writer);
  Linger<<<1, 1, 0, reader>>>();
  CopyAsync(device, host, reader);
  CHECK(cudaStreamSynchronize(writer));
  CHECK(cudaStreamSynchronize(reader));
  EXPECT_RAMP(device.Read().data(), kCount, 3);
}

PINNED_CASE(LaterWaitKeepsNewerHostWrites) {
  Stream stream;
  Event event;
  WriteRamp<<<1, 32, 0, stream>>>(mapped, kCount, 1);
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaEventSynchronize(event));
  EXPECT_RAMP(host, kCount, 1);
  SetRamp(host, kCount, 500);
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(host, kCount, 500);
}

PINNED_CASE(PointerInsideAStruct) {
  Pinned<> target;
  SetRamp(host, kCount, 8);
  CopyThroughStruct<<<1, 32>>>({'x', target, mapped});
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(target, kCount, 8);
}

CASE(MappedPointerStoredInDeviceMemory) {
  Pinned<> host(1, cudaHostAllocMapped);
  Device<int*> table(1);
  int* mapped = nullptr;
  CHECK(cudaHostGetDevicePointer(&mapped, static_cast<int*>(host), 0));
  CHECK(cudaMemcpy(table, &mapped, sizeof mapped, cudaMemcpyHostToDevice));
  for (int value : {10, 20}) {
    host[0] = value;
    IncreaseThroughTable<<<1, 1>>>(table);
    CHECK(cudaDeviceSynchronize());
    EXPECT_EQ(host[0], value + 1);
  }
}

struct Packed {
  char bytes[3 + sizeof(int*)];
};

__device__ int* Unpack(const Packed& packed) {
  unsigned long long address = 0;
  for (int i = sizeof packed - 1; i >= 3; i--) {
    address = address << 8 | static_cast<unsigned char>(packed.bytes[i]);
  }
  return reinterpret_cast<int*>(address);
}

__global__ void IncreasePacked(Packed given, const Packed* stored) {
  Unpack(given)[threadIdx.x] += 1;
  Unpack(*stored)[threadIdx.x] += 2;
}

CASE(PointersThatAreNotAligned) {
  Pinned<> passed, copied;
  Device<Packed> stored(1);
  Packed packed[2] = {};
  int* pointers[] = {passed, copied};
  for (int i = 0; i < 2; i++) {
    SetRamp(pointers[i], kCount, 10);
    std::memcpy(packed[i].bytes + 3, &pointers[i], sizeof(int*));
  }
  CHECK(cudaMemcpy(stored, &packed[1], sizeof(Packed), cudaMemcpyHostToDevice));
  IncreasePacked<<<1, kCount>>>(packed[0], stored);
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(passed, kCount, 11);
  EXPECT_RAMP(copied, kCount, 12);
}

__global__ void IncreaseStored(int* const* stored) { (*stored)[threadIdx.x] += 1; }

CASE(PointerThatACallbackStored) {
  Pinned<int*> stored(1, cudaHostAllocMapped);
  Pinned<> values;
  Stream stream;
  SetRamp(values, kCount, 1);
  OnHost(stream, [&] { stored[0] = values; });
  CHECK(cudaStreamSynchronize(stream));
  Middle();
  IncreaseStored<<<1, kCount, 0, stream>>>(stored);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(values, kCount, 2);
}

CASE(BothEndsOfALargeBuffer) {
  constexpr int kInts = 5 << 20;
  Pinned<> host(kInts);
  SetRamp(host, kInts, 0);
  Increase<<<1, 32>>>(host, kCount, 1);
  Increase<<<1, 32>>>(host + kInts - kCount, kCount, 2);
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(host, kCount, 1);
  EXPECT_RAMP(host + kCount, kInts - 2 * kCount, kCount);
  EXPECT_RAMP(host + kInts - kCount, kCount, kInts - kCount + 2);
}

// The callback has nothing to do with the buffer, but a driver cannot know that. It may be busy
// with the host's writes on the callback's behalf just as the kernel needs them.
CASE(KernelSeesHostWritesJustAfterACallbackInAnotherStream) {
  constexpr int kInts = 4 << 20;
  Pinned<> host(kInts, cudaHostAllocMapped);
  Device<> device;
  Stream stream, other;
  for (int round = 1; round <= 3; round++) {
    SetRamp(host, kInts, round);
    {
      Gate gate(other);
    }
    Copy<<<1, 32, 0, stream>>>(device, host + kInts - kCount, kCount);
    CHECK(cudaDeviceSynchronize());
    EXPECT_RAMP(device.Read().data(), kCount, kInts - kCount + round);
  }
}
