// Managed and registered memory, and pinned memory whose address reaches a kernel indirectly.

#include <sys/mman.h>

#include "cases.h"

constexpr int kLarge = 1 << 20;

__managed__ int managed_counter = 7;
__managed__ int managed_values[kCount];
__managed__ char managed_neighbour = 'n';

struct Link {
  Link* next;
  int value;
};

__global__ void UseManagedVariables() {
  for (int i = 0; i < kCount; i++) managed_values[i] += managed_counter;
  managed_counter++;
}

__global__ void StorePointer(int** table, int* pointer) { *table = pointer; }

__global__ void IncreaseLast(int** table, int count) { (*table)[count - 1]++; }

__global__ void IncreaseDisguised(unsigned long long inverted) {
  ++*reinterpret_cast<int*>(~inverted);
}

__global__ void DoubleList(Link* link) {
  for (; link != nullptr; link = link->next) link->value *= 2;
}

template <class T = int>
struct Managed : Owned<T*> {
  explicit Managed(size_t count = kCount, unsigned flags = cudaMemAttachGlobal) {
    CHECK(cudaMallocManaged(&this->handle_, count * sizeof(T), flags));
  }
  ~Managed() { cudaFree(*this); }
};

struct Registration {
  Registration(void* host, size_t bytes, unsigned flags = cudaHostRegisterDefault) : host(host) {
    CHECK(cudaHostRegister(host, bytes, flags));
  }
  ~Registration() { EXPECT_EQ(cudaHostUnregister(host), cudaSuccess); }

  template <class T = int>
  T* OnDevice() const {
    T* device = nullptr;
    CHECK(cudaHostGetDevicePointer(&device, host, 0));
    return device;
  }

  void* host;
};

int RangeAttribute(const void* start, size_t bytes, cudaMemRangeAttribute attribute) {
  int value = 99;
  CHECK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, bytes));
  return value;
}

CASE(HostAndKernelTakeTurnsInManagedMemory) {
  Managed<> values;
  SetRamp(values, kCount, 0);
  for (int round = 0; round < 5; round++) {
    Increase<<<1, 32>>>(values, kCount, 1);
    CHECK(cudaDeviceSynchronize());
    EXPECT_RAMP(values, kCount, 11 * round + 1);
    if (round == 2) Middle();
    SetRamp(values, kCount, 11 * round + 11);
  }
}

CASE(ScatteredWritesToLargeManagedMemory) {
  Managed<> values(5 * kLarge + 5);
  Device<> seen(4);
  const int places[] = {0, 1023, 3 * kLarge + 1, 5 * kLarge + 4};
  for (int round = 1; round <= 3; round++) {
    for (int i = 0; i < 4; i++) {
      values[places[i]] = 10 * round + i;
      Copy<<<1, 1>>>(seen + i, values + places[i], 1);
      Increase<<<1, 1>>>(values + places[i], 1, 100);
    }
    EXPECT_RAMP(seen.Read().data(), 4, 10 * round);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 4; i++) EXPECT_EQ(values[places[i]], 10 * round + i + 100);
  }
}

CASE(SystemCallsReadAndWriteManagedMemory) {
  Managed<> values(kLarge);
  int* inside = values + kLarge / 2 - 7;
  std::vector<int> plain(kCount);
  int ends[2];
  CHECK(pipe(ends));
  for (int round = 0; round < 3; round++) {
    SetRamp(plain.data(), kCount, 100 * round);
    EXPECT_EQ(write(ends[1], plain.data(), kBytes), kBytes);
    EXPECT_EQ(read(ends[0], inside, kBytes), kBytes);
    Increase<<<1, 32>>>(inside, kCount, 1);
    CHECK(cudaDeviceSynchronize());
    EXPECT_EQ(write(ends[1], inside, kBytes), kBytes);
    EXPECT_EQ(read(ends[0], plain.data(), kBytes), kBytes);
    EXPECT_RAMP(plain.data(), kCount, 100 * round + 1);
  }
  close(ends[0]);
  close(ends[1]);
}

CASE(LargeMemoryWorksWithoutWriteTracking) {
  Middle();
  Outcome outcome = InChild("ScatteredWritesToLargeManagedMemory", "YONDER_NO_WRITE_TRACKING=1");
  EXPECT_EQ(outcome.status, 0);
}

CASE(CallbackSharesLargeManagedMemory) {
  Managed<> values(kLarge);
  int* last = values + kLarge - kCount;
  Stream stream;
  for (int round = 0; round < 4; round++) {
    OnHost(stream, [=] {
      if (round > 0) EXPECT_RAMP(last, kCount, 100 * (round - 1) + 1);
      SetRamp(last, kCount, 100 * round);
    });
    Increase<<<1, 32, 0, stream>>>(last, kCount, 1);
  }
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(last, kCount, 301);
}

CASE(ManagedMemoryInEveryKindOfCopy) {
  Managed<> first, second;
  Pinned<> pinned;
  Device<> device;
  Stream stream;
  std::vector<int> plain(kCount);
  SetRamp(plain.data(), kCount, 5);
  CopyAsync(first, plain.data(), stream);
  Increase<<<1, 32, 0, stream>>>(first, kCount, 1);
  CopyAsync(second, first, stream);
  CopyAsync(device, second, stream);
  Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
  CopyAsync(first, device, stream);
  CopyAsync(pinned, first, stream);
  CHECK(cudaMemsetAsync(second, 0, sizeof(int), stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(pinned, kCount, 7);
  EXPECT_EQ(second[0], 0);
  EXPECT_RAMP(second + 1, kCount - 1, 7);
  CHECK(cudaMemcpy(plain.data(), first, kBytes, cudaMemcpyDefault));
  EXPECT_RAMP(plain.data(), kCount, 7);
}

CASE(ManagedVariablesKeepTheirValues) {
  EXPECT_EQ(managed_counter, 7);
  SetRamp(managed_values, kCount, 0);
  UseManagedVariables<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(managed_values, kCount, 7);
  managed_counter += 2;
  Middle();
  UseManagedVariables<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(managed_values, kCount, 17);
  EXPECT_EQ(managed_counter, 11);
  EXPECT_EQ(managed_neighbour, 'n');
  std::vector<int> plain(kCount);
  CHECK(cudaMemcpyFromSymbol(plain.data(), managed_values, kBytes));
  EXPECT_RAMP(plain.data(), kCount, 17);
}

CASE(AttachedMemoryFollowsItsStream) {
  Managed<> values(kCount, cudaMemAttachHost);
  Stream stream;
  SetRamp(values, kCount, 3);
  CHECK(cudaStreamAttachMemAsync(stream, static_cast<int*>(values), 0, cudaMemAttachSingle));
  Increase<<<1, 32, 0, stream>>>(values, kCount, 1);
  CHECK(cudaStreamAttachMemAsync(stream, static_cast<int*>(values), 0, cudaMemAttachHost));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(values, kCount, 4);
  EXPECT_EQ(cudaStreamAttachMemAsync(stream, values + 1, 4, cudaMemAttachSingle),
            cudaErrorInvalidValue);
}

CASE(AdviceAndPrefetchesAreRemembered) {
  constexpr size_t kHalf = 2 << 20;
  Managed<char> bytes(2 * kHalf);
  Stream stream;
  cudaMemLocation device{cudaMemLocationTypeDevice, 0}, host{cudaMemLocationTypeHost, 0};
  EXPECT_EQ(RangeAttribute(bytes, kHalf, cudaMemRangeAttributePreferredLocation),
            cudaInvalidDeviceId);
  CHECK(cudaMemAdvise(bytes, kHalf, cudaMemAdviseSetReadMostly, device));
  CHECK(cudaMemAdvise(bytes + kHalf, kHalf, cudaMemAdviseSetPreferredLocation, host));
  CHECK(cudaMemAdvise(bytes, 2 * kHalf, cudaMemAdviseSetAccessedBy, device));
  CHECK(cudaMemPrefetchAsync(bytes, kHalf, device, 0, stream));
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_EQ(RangeAttribute(bytes, kHalf, cudaMemRangeAttributeReadMostly), 1);
  EXPECT_EQ(RangeAttribute(bytes, 2 * kHalf, cudaMemRangeAttributeReadMostly), 0);
  EXPECT_EQ(RangeAttribute(bytes + kHalf, kHalf, cudaMemRangeAttributePreferredLocation),
            cudaCpuDeviceId);
  EXPECT_EQ(RangeAttribute(bytes, kHalf, cudaMemRangeAttributeAccessedBy), 0);
  EXPECT_EQ(RangeAttribute(bytes, kHalf, cudaMemRangeAttributeLastPrefetchLocation), 0);
  Device<> plain;
  EXPECT_EQ(cudaMemPrefetchAsync(plain, kBytes, device, 0, stream), cudaErrorInvalidValue);
}

CASE(RegisteredMemoryAtAnOddAddress) {
  std::vector<unsigned char> store(3 * kBytes, 0xEE), expected(kBytes);
  unsigned char* bytes = store.data() + kBytes + 3;
  Registration registration(bytes, kBytes);
  Device<unsigned char> device(kBytes);
  Stream stream;
  for (size_t i = 0; i < kBytes; i++) expected[i] = bytes[i] = i % 251;
  CopyAsync(device, bytes, stream);
  CHECK(cudaMemsetAsync(device + 5, 9, 1, stream));
  CHECK(cudaStreamSynchronize(stream));
  std::memset(bytes, 0, kBytes);
  CopyAsync(bytes, device, stream);
  CHECK(cudaStreamSynchronize(stream));
  expected[5] = 9;
  EXPECT_BYTES(bytes, expected.data(), kBytes);
  EXPECT_EQ(bytes[-1], 0xEE);
  EXPECT_EQ(bytes[kBytes], 0xEE);
}

CASE(KernelsUseRegisteredMemoryAndLeaveItsNeighboursAlone) {
  for (int count : {3, kLarge + 3}) {
    std::vector<int> store(count + 6, -1);
    int* values = store.data() + 3;
    Registration registration(values, count * sizeof(int), cudaHostRegisterMapped);
    int* mapped = registration.OnDevice();
    for (int round = 0; round < 3; round++) {
      for (int place : {0, count / 2, count - 1}) {
        values[place] = round;
        Increase<<<1, 1>>>(mapped + place, 1, 10);
      }
      values[-1] = values[count] = round;
      CHECK(cudaDeviceSynchronize());
      for (int place : {0, count / 2, count - 1}) EXPECT_EQ(values[place], round + 10);
      EXPECT(values[-1] == round && values[count] == round);
    }
  }
}

CASE(RegisteredSharedMemoryChangesThroughAnotherMapping) {
  constexpr size_t kSize = kLarge * sizeof(int);
  int file = memfd_create("registered", 0);
  CHECK(ftruncate(file, kSize));
  void* shared = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  {
    Registration registration(shared, kSize, cudaHostRegisterMapped);
    int* mapped = registration.OnDevice();
    Device<> seen(1);
    for (int value = 1; value <= 3; value++) {
      EXPECT_EQ(pwrite(file, &value, sizeof value, kSize / 2), sizeof value);
      Copy<<<1, 1>>>(seen, mapped + kLarge / 2, 1);
      EXPECT_EQ(seen.Read()[0], value);
    }
  }
  munmap(shared, kSize);
  close(file);
}

CASE(CallbackFillsRegisteredSource) {
  std::vector<int> store(kCount + 1);
  int* values = store.data() + 1;
  Registration registration(values, kBytes);
  Device<> device;
  Stream stream;
  OnHost(stream, [=] {
    Pause();
    SetRamp(values, kCount, 8);
  });
  CopyAsync(device, values, stream);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 8);
}

CASE(RegisteringTwiceAndUnregisteringAStranger) {
  std::vector<char> store(1 << 16);
  Registration registration(store.data() + 100, 1000);
  EXPECT_EQ(cudaHostRegister(store.data() + 500, 1000, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(cudaHostUnregister(store.data() + 30000), cudaErrorHostMemoryNotRegistered);
}

CASE(PointersSayWhatTheyPointTo) {
  std::vector<int> store(kCount);
  Registration registration(store.data(), kBytes);
  Managed<> managed;
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, managed + 2));
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  EXPECT(attributes.hostPointer == managed + 2 && attributes.devicePointer == managed + 2);
  CHECK(cudaPointerGetAttributes(&attributes, &store[2]));
  EXPECT_EQ(attributes.type, cudaMemoryTypeHost);
  EXPECT(attributes.hostPointer == &store[2]);
  EXPECT(attributes.devicePointer == registration.OnDevice() + 2);
  CHECK(cudaPointerGetAttributes(&attributes, managed_values));
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
}

CASE(KernelKeepsAPointerToLargePinnedMemory) {
  Pinned<> host(kLarge);
  Device<int*> table(1);
  StorePointer<<<1, 1>>>(table, host);
  CHECK(cudaDeviceSynchronize());
  for (int value : {10, 20}) {
    host[kLarge - 1] = value;
    IncreaseLast<<<1, 1>>>(table, kLarge);
    CHECK(cudaDeviceSynchronize());
    EXPECT_EQ(host[kLarge - 1], value + 1);
  }
}

CASE(PointerToPinnedMemoryIsCopiedToTheDevice) {
  Pinned<> host(kLarge);
  Device<int*> table(1);
  int* pointer = host;
  CHECK(cudaMemcpy(table, &pointer, sizeof pointer, cudaMemcpyHostToDevice));
  host[kLarge - 1] = 4;
  IncreaseLast<<<1, 1>>>(table, kLarge);
  CHECK(cudaDeviceSynchronize());
  EXPECT_EQ(host[kLarge - 1], 5);
}

CHILD_CASE(KernelIsGivenADisguisedPointer) {
  Pinned<> host(1);
  host[0] = 4;
  IncreaseDisguised<<<1, 1>>>(~Address(host));
  CHECK(cudaDeviceSynchronize());
  EXPECT_EQ(host[0], 5);
}

CASE(DisguisedPointerWorksWhenAllPinnedMemoryIsExposed) {
  Middle();
  EXPECT_EQ(InChild("KernelIsGivenADisguisedPointer", "YONDER_EXPOSE_PINNED=1").status, 0);
}

CASE(ListRunsFromManagedThroughPinnedMemory) {
  Managed<Link> first(1);
  Pinned<Link> second(1), third(1);
  first[0] = {second, 1};
  second[0] = {third, 2};
  third[0] = {nullptr, 3};
  DoubleList<<<1, 1>>>(first);
  CHECK(cudaDeviceSynchronize());
  EXPECT(first[0].value == 2 && second[0].value == 4 && third[0].value == 6);
}

UNPROTECTED_CASE(ManagedVariableIsPassedByAddress) {
  SetRamp(managed_values, kCount, 0);
  Increase<<<1, 32>>>(managed_values, kCount, 3);
  CHECK(cudaDeviceSynchronize());
  EXPECT_RAMP(managed_values, kCount, 3);
}
