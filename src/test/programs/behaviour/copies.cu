// Copies and fills: the right bytes, read and written at the right moment.

#include "cases.h"

using Byte = unsigned char;

constexpr size_t kLarge = (17 << 20) + 13;
constexpr int kRounds = 20;

__device__ int table[kCount];
__device__ int initialised[3] = {7, 8, 9};
__constant__ int step;

__global__ void StepTable() {
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) table[i] += step;
}

struct Link {
  Link* next;
  int value;
};

__global__ void SumList(const Link* link, int* sum) {
  for (; link != nullptr; link = link->next) *sum += link->value;
}

static void Scramble(Byte* bytes, size_t count, unsigned seed) {
  for (size_t i = 0; i < count; i++) bytes[i] = (seed = seed * 1664525 + 1013904223) >> 24;
}

// Each copy must move its own bytes and leave their neighbours alone.
static void RoundTrips(Byte* source, Byte* target, bool async) {
  constexpr size_t kMargin = 32;
  Stream stream;
  for (size_t size : {size_t{1}, size_t{63}, size_t{4097}, size_t{(4 << 20) + 1}, kLarge}) {
    size_t total = size + kMargin;
    Device<Byte> device(total);
    Scramble(source, total, size);
    std::memset(target, 0xee, total);
    if (async) {
      CHECK(cudaMemcpyAsync(device + 5, source + 3, size, cudaMemcpyHostToDevice, stream));
      CHECK(cudaMemcpyAsync(target + 7, device + 5, size, cudaMemcpyDeviceToHost, stream));
      CHECK(cudaStreamSynchronize(stream));
    } else {
      CHECK(cudaMemcpy(device + 5, source + 3, size, cudaMemcpyHostToDevice));
      CHECK(cudaMemcpy(target + 7, device + 5, size, cudaMemcpyDeviceToHost));
    }
    std::vector<Byte> expected(total, 0xee);
    std::memcpy(&expected[7], source + 3, size);
    EXPECT_BYTES(target, expected.data(), total);
    std::memset(expected.data(), 0, total);
    std::memcpy(&expected[5], source + 3, size);
    EXPECT_BYTES(device.Read().data(), expected.data(), total);
  }
}

CASE(PageableAtOddSizesAndOffsets) {
  std::vector<Byte> source(kLarge + 32), target(kLarge + 32);
  RoundTrips(source.data(), target.data(), false);
  RoundTrips(source.data(), target.data(), true);
}

CASE(PinnedAtOddSizesAndOffsets) {
  Pinned<Byte> source(kLarge + 32), target(kLarge + 32);
  RoundTrips(source, target, false);
  RoundTrips(source, target, true);
}

CASE(DirectionIsInferredBetweenAllKindsOfMemory) {
  std::vector<int> pageable[3] = {std::vector<int>(kCount), std::vector<int>(kCount),
                                  std::vector<int>(kCount)};
  Pinned<> pinned[3];
  Device<> device[3];
  int* chain[] = {pageable[0].data(), device[0], device[1], pinned[0],         pinned[1],
                  pageable[1].data(), pinned[2], device[2], pageable[2].data()};
  SetRamp(chain[0], kCount, 10);
  for (int i = 1; i < 9; i++) CHECK(cuMemcpy(Address(chain[i]), Address(chain[i - 1]), kBytes));
  EXPECT_RAMP(chain[8], kCount, 10);
}

CASE(PageableSourceMayChangeOnceTheCallReturns) {
  Device<> device;
  Stream stream;
  std::vector<int> host(kCount);
  SetRamp(host.data(), kCount, 1);
  CopyAsync(device, host.data(), stream);
  SetRamp(host.data(), kCount, 1000);
  Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
  CopyAsync(host.data(), device, stream);
  EXPECT_RAMP(host.data(), kCount, 2);
}

CASE(DownThenUpThroughOnePinnedBuffer) {
  Device<> first, second;
  Pinned<> host;
  Stream stream;
  WriteRamp<<<1, 32, 0, stream>>>(first, kCount, 0);
  for (int round = 0; round < kRounds; round++) {
    CopyAsync(host, first, stream);
    CopyAsync(second, host, stream);
    Increase<<<1, 32, 0, stream>>>(second, kCount, 1);
    CopyAsync(first, second, stream);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(first.Read().data(), kCount, kRounds);
  EXPECT_RAMP(host, kCount, kRounds - 1);
}

CASE(SourceWrittenPartlyByTheHostAndPartlyByAPendingCopy) {
  Device<> part, whole;
  Pinned<> host;
  Stream stream;
  SetRamp(host, kCount, 50);
  std::memset(host + 101, 0, 77 * sizeof(int));
  Gate gate(stream);
  WriteRamp<<<1, 32, 0, stream>>>(part, 77, 151);
  CopyAsync(host + 101, part, stream, 77 * sizeof(int));
  CopyAsync(whole, host, stream);
  gate.Open();
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(whole.Read().data(), kCount, 50);
  EXPECT_RAMP(host, kCount, 50);
}

CASE(CallbackFillsTheSourceOfALaterCopy) {
  Device<> device(kRounds * kCount);
  Pinned<> host;
  Stream stream;
  for (int round = 0; round < kRounds; round++) {
    OnHost(stream, [&, round] { SetRamp(host, kCount, round * kCount); });
    CopyAsync(device + round * kCount, host, stream);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kRounds * kCount, 0);
}

CASE(CallbackFillsALargeSource) {
  constexpr int kInts = kLarge / sizeof(int);
  Device<> device(kInts);
  Pinned<> host(kInts);
  Stream stream;
  OnHost(stream, [&] {
    Pause();
    SetRamp(host, kInts, 3);
  });
  CopyAsync(device, host, stream, kInts * sizeof(int));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kInts, 3);
}

CASE(CallbackFillsTheSourceOfACopyInAnotherStream) {
  Device<> device(kRounds * kCount);
  Pinned<> host;
  Stream producer, consumer;
  for (int round = 0; round < kRounds; round++) {
    OnHost(producer, [&, round] { SetRamp(host, kCount, round * kCount); });
    Follow(consumer, producer);
    CopyAsync(device + round * kCount, host, consumer);
    Follow(producer, consumer);
  }
  CHECK(cudaStreamSynchronize(consumer));
  EXPECT_RAMP(device.Read().data(), kRounds * kCount, 0);
}

CASE(CallbackFillsTheSourceOfASynchronousCopy) {
  Device<> device;
  Pinned<> host;
  Stream stream(cudaStreamDefault);
  OnHost(stream, [&] {
    Pause();
    SetRamp(host, kCount, 4);
  });
  CHECK(cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice));
  SetRamp(host, kCount, 1000);
  EXPECT_RAMP(device.Read().data(), kCount, 4);
}

CASE(SourceIsReadInStreamOrderAndNotAtTheCall) {
  Device<> device;
  Pinned<> host;
  Stream stream;
  Gate gate(stream);
  CopyAsync(device, host, stream);
  SetRamp(host, kCount, 6);
  gate.Open();
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 6);
}

CASE(CallbackSeesAndChangesAnEarlierCopysResult) {
  Device<> device;
  Pinned<> host;
  Stream stream;
  int calls = 0;
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 0);
  for (int round = 0; round < kRounds; round++) {
    CopyAsync(host, device, stream);
    OnHost(stream, [&, round] {
      calls++;
      EXPECT_RAMP(host, kCount, 11 * round);
      SetRamp(host, kCount, 11 * round + 10);
    });
    CopyAsync(device, host, stream);
    Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_EQ(calls, kRounds);
  EXPECT_RAMP(device.Read().data(), kCount, 11 * kRounds);
  EXPECT_RAMP(host, kCount, 11 * kRounds - 1);
}

CASE(EveryKindOfWaitDeliversAndNoLaterOneOverwrites) {
  Device<> device, scratch;
  Pinned<> host;
  Stream stream(cudaStreamDefault), other;
  Event event;
  std::function<void()> waits[] = {
      [&] { CHECK(cudaEventSynchronize(event)); },
      [&] { EXPECT(Eventually([&] { return cuEventQuery(event) == CUDA_SUCCESS; })); },
      [&] { CHECK(cudaStreamSynchronize(stream)); },
      [&] { EXPECT(Eventually([&] { return cuStreamQuery(stream) == CUDA_SUCCESS; })); },
      [&] { CHECK(cudaDeviceSynchronize()); },
      [&] { scratch.Read(); },
      [&] {
        CHECK(cudaStreamWaitEvent(other, event));
        CHECK(cudaStreamSynchronize(other));
      }};
  int first = 0;
  for (auto& wait : waits) {
    first += 1000;
    WriteRamp<<<1, 32, 0, stream>>>(device, kCount, first);
    CopyAsync(host, device, stream);
    CHECK(cudaEventRecord(event, stream));
    wait();
    EXPECT_RAMP(host, kCount, first);
    SetRamp(host, kCount, -first);
    for (auto& later : waits) later();
    EXPECT_RAMP(host, kCount, -first);
  }
}

CASE(ResultsLandInTheOrderTheyRanNotTheOrderTheyWereSubmitted) {
  Device<> early, late;
  Pinned<> host;
  Stream held, free;
  Gate gate(held);
  WriteRamp<<<1, 32, 0, held>>>(late, kCount, 2000);
  CopyAsync(host, late, held);
  WriteRamp<<<1, 32, 0, free>>>(early, kCount, 1000);
  CopyAsync(host, early, free);
  CHECK(cudaStreamSynchronize(free));
  EXPECT_RAMP(host, kCount, 1000);
  gate.Open();
  CHECK(cudaStreamSynchronize(held));
  EXPECT_RAMP(host, kCount, 2000);
}

CASE(CopyUpThenDownThenUpBehindAKernel) {
  Device<> before, replacement, after;
  Pinned<> host;
  Stream stream;
  SetRamp(host, kCount, 1);
  WriteRamp<<<1, 32, 0, stream>>>(replacement, kCount, 1000);
  Linger<<<1, 1, 0, stream>>>();
  CopyAsync(before, host, stream);
  CopyAsync(host, replacement, stream);
  CopyAsync(after, host, stream);
  OnHost(stream, [&] { SetRamp(host, kCount, 2000); });
  CopyAsync(replacement, host, stream);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(before.Read().data(), kCount, 1);
  EXPECT_RAMP(after.Read().data(), kCount, 1000);
  EXPECT_RAMP(replacement.Read().data(), kCount, 2000);
  EXPECT_RAMP(host, kCount, 2000);
}

CASE(ThousandsOfSmallCopiesInFlight) {
  constexpr int kCopies = 10000;
  Device<> up(kCopies);
  Pinned<> source(kCopies), target(kCopies);
  Stream stream;
  SetRamp(source, kCopies, 1);
  Linger<<<1, 1, 0, stream>>>();
  for (int i = 0; i < kCopies; i++) {
    CopyAsync(up + i, source + i, stream, sizeof(int));
    CopyAsync(target + i, up + i, stream, sizeof(int));
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(target, kCopies, 1);
}

CASE(FreeingWaitsForPendingWork) {
  Pinned<> host;
  Stream stream;
  {
    Device<> device;
    Pinned<> source;
    SetRamp(source, kCount, 9);
    OnHost(stream, Pause);
    CopyAsync(device, source, stream);
    CopyAsync(host, device, stream);
  }
  Pinned<> reused_source;
  Device<> reused_device;
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 9);
}

UNPROTECTED_CASE(ModuleGlobals) {
  int values[kCount];
  CHECK(cudaMemcpyFromSymbol(values, initialised, 2 * sizeof(int), sizeof(int)));
  EXPECT_RAMP(values, 2, 8);

  int five = 5;
  SetRamp(values, kCount, 0);
  CHECK(cudaMemcpyToSymbol(table, values, kBytes));
  CHECK(cudaMemcpyToSymbol(step, &five, sizeof five));
  StepTable<<<1, 32>>>();
  int* address = nullptr;
  CHECK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), table));
  Increase<<<1, 32>>>(address, kCount, 100);
  Pinned<> host;
  CopyAsync(host, address, nullptr);
  CHECK(cudaMemset(address + 1, 0, sizeof(int)));
  CHECK(cudaMemcpyFromSymbol(values, table, kBytes));
  EXPECT_RAMP(host, kCount, 105);
  EXPECT_EQ(values[0], 105);
  EXPECT_EQ(values[1], 0);
  EXPECT_RAMP(values + 2, kCount - 2, 107);
}

CASE(FillsOfEveryWidth) {
  Device<Byte> device(32);
  Stream stream(cudaStreamDefault);
  CUdeviceptr base = Address(device);
  CHECK(cuMemsetD8(base + 1, 0x11, 3));
  CHECK(cuMemsetD16(base + 6, 0x2322, 2));
  CHECK(cuMemsetD32(base + 12, 0x37363534, 1));
  CHECK(cuMemsetD8Async(base + 17, 0xf4, 2, stream));
  CHECK(cuMemsetD16Async(base + 20, 0xf655, 1, stream));
  CHECK(cuMemsetD32Async(base + 24, 0xfa696867, 2, stream));
  CHECK(cuMemsetD8(base, 0xff, 0));
  const Byte expected[] = {0, 0x11, 0x11, 0x11, 0,    0,    0x22, 0x23, 0x22, 0x23, 0,
                           0, 0x34, 0x35, 0x36, 0x37, 0,    0xf4, 0xf4, 0,    0x55, 0xf6,
                           0, 0,    0x67, 0x68, 0x69, 0xfa, 0x67, 0x68, 0x69, 0xfa};
  EXPECT_BYTES(device.Read().data(), expected, sizeof expected);
}

CASE(FillOfPinnedMemory) {
  Pinned<Byte> host(8);
  host[0] = 1;
  CHECK(cudaMemset(host + 2, 7, 3));
  const Byte expected[] = {1, 0, 7, 7, 7, 0, 0, 0};
  EXPECT_BYTES(host, expected, sizeof expected);
}

CASE(PointersStoredInDeviceMemory) {
  Device<Link> first(1), second(1 << 18), third(2);
  Device<> sum(1);
  Link* places[] = {first, second + 200000, third + 1, nullptr};
  for (int i = 0; i < 3; i++) {
    Link link{places[i + 1], 1 << i};
    CHECK(cudaMemcpy(places[i], &link, sizeof link, cudaMemcpyHostToDevice));
  }
  SumList<<<1, 1>>>(first, sum);
  EXPECT_EQ(sum.Read()[0], 7);
}
