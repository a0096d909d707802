// Threads, streams and events: what waits for what, and what must never wait.

#include "cases.h"

__global__ void AwaitFlag(volatile int* flag, int* seen) {
  unsigned long long deadline = Nanoseconds() + kPatienceSeconds * 1000000000ULL;
  while (*flag == 0 && Nanoseconds() < deadline) __nanosleep(100000);
  *seen = *flag;
}

// While this thread is in `wait`, another must be able to do a round trip and open the gate.
static void ReleaseFromAnotherThread(const std::function<void(cudaStream_t, int*)>& wait) {
  Device<> held_values, free_values;
  Pinned<> host;
  Stream held, free;
  Gate gate(held);
  WriteRamp<<<1, 32, 0, held>>>(held_values, kCount, 1);
  std::atomic<bool> released{false};
  Thread other([&] {
    UseDevice();
    Pause();
    WriteRamp<<<1, 32, 0, free>>>(free_values, kCount, 2);
    CopyAsync(host, free_values, free);
    CHECK(cudaStreamSynchronize(free));
    EXPECT_RAMP(host, kCount, 2);
    released = true;
    gate.Open();
  });
  wait(held, held_values);
  EXPECT(released);
  EXPECT_RAMP(held_values.Read().data(), kCount, 1);
}

CASE(StreamWaitLetsOtherThreadsWork) {
  ReleaseFromAnotherThread([](cudaStream_t held, int*) { CHECK(cudaStreamSynchronize(held)); });
}

CASE(EventWaitLetsOtherThreadsWork) {
  Event event(cudaEventBlockingSync);
  ReleaseFromAnotherThread([&](cudaStream_t held, int*) {
    CHECK(cudaEventRecord(event, held));
    CHECK(cudaEventSynchronize(event));
  });
}

CASE(DeviceWaitLetsOtherThreadsWork) {
  ReleaseFromAnotherThread([](cudaStream_t, int*) { CHECK(cudaDeviceSynchronize()); });
}

CASE(SpinningKernelIsReleasedByAnotherThread) {
  FunctionOf(AwaitFlag);
  Device<> flag(1), seen(1);
  Pinned<> value(1);
  Stream spinning, releasing;
  value[0] = 7;
  AwaitFlag<<<1, 1, 0, spinning>>>(flag, seen);
  Thread other([&] {
    UseDevice();
    Pause();
    CopyAsync(flag, value, releasing, sizeof(int));
  });
  CHECK(cudaStreamSynchronize(spinning));
  EXPECT_EQ(seen.Read()[0], 7);
}

CASE(WorkRunsWithNoFurtherCall) {
  Device<> device;
  Pinned<> host;
  Stream stream;
  std::atomic<int> last{0};
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1);
  CopyAsync(host, device, stream);
  OnHost(stream, [&] { last = host[kCount - 1]; });
  EXPECT(Eventually([&] { return last != 0; }));
  EXPECT_EQ(last, kCount);
}

CASE(ManyThreadsAtOnce) {
  std::vector<Thread> threads;
  for (int index = 0; index < 8; index++) {
    threads.emplace_back([index] {
      UseDevice();
      for (int round = 0; round < 10; round++) {
        int first = 1000 * index + round;
        Device<> device;
        Pinned<> host;
        Stream stream;
        if (round % 2 == 0) {
          SetRamp(host, kCount, first);
        } else {
          OnHost(stream, [&] { SetRamp(host, kCount, first); });
        }
        CopyAsync(device, host, stream);
        for (int i = 0; i < 5; i++) Increase<<<1, 32, 0, stream>>>(device, kCount, 1);
        CopyAsync(host, device, stream);
        CHECK(cudaStreamSynchronize(stream));
        EXPECT_RAMP(host, kCount, first + 5);
      }
    });
  }
}

CASE(EachThreadHasItsOwnDefaultStream) {
  decltype(&cuStreamQuery) query = nullptr;
  CHECK(cuGetProcAddress("cuStreamQuery", reinterpret_cast<void**>(&query), CUDA_VERSION,
                         CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
  Device<> device;
  Pinned<> host;
  Gate gate(cudaStreamPerThread);
  Increase<<<1, 32, 0, cudaStreamPerThread>>>(device, kCount, 10);
  Thread([&] {
    UseDevice();
    EXPECT_EQ(query(nullptr), CUDA_SUCCESS);
    WriteRamp<<<1, 32, 0, cudaStreamPerThread>>>(device, kCount, 1);
    CopyAsync(host, device, cudaStreamPerThread);
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  });
  EXPECT_EQ(query(nullptr), CUDA_ERROR_NOT_READY);
  EXPECT_RAMP(host, kCount, 1);
  gate.Open();
  EXPECT_RAMP(device.Read().data(), kCount, 11);
}

CASE(LegacyStreamWaitsForBlockingStreamsOnly) {
  Device<> device;
  Stream blocking(cudaStreamDefault), independent;
  OnHost(blocking, Pause);
  WriteRamp<<<1, 32, 0, blocking>>>(device, kCount, 1);
  Increase<<<1, 32>>>(device, kCount, 10);
  Increase<<<1, 32, 0, blocking>>>(device, kCount, 100);
  CHECK(cudaStreamSynchronize(blocking));
  Gate gate(independent);
  Increase<<<1, 32, 0, independent>>>(device, kCount, 1000);
  EXPECT_RAMP(device.Read().data(), kCount, 111);
}

CASE(QueriesTellPendingFromDone) {
  Stream stream;
  Event event;
  EXPECT_EQ(cuEventQuery(event), CUDA_SUCCESS);
  for (int round = 0; round < 2; round++) {
    EXPECT_EQ(cuStreamQuery(stream), CUDA_SUCCESS);
    Gate gate(stream);
    CHECK(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT));
    EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    gate.Open();
    CHECK(cuStreamSynchronize(stream));
    EXPECT_EQ(cuEventQuery(event), CUDA_SUCCESS);
  }
}

CASE(StreamWaitKeepsTheRecordThatItWasGiven) {
  Device<> device;
  Stream held, waiter, idle;
  Event event;
  Gate gate(held);
  WriteRamp<<<1, 32, 0, held>>>(device, kCount, 1);
  CHECK(cudaEventRecord(event, held));
  CHECK(cudaStreamWaitEvent(waiter, event));
  Increase<<<1, 32, 0, waiter>>>(device, kCount, 10);
  CHECK(cudaEventRecord(event, idle));
  CHECK(cudaEventSynchronize(event));
  EXPECT_EQ(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
  gate.Open();
  CHECK(cudaStreamSynchronize(waiter));
  EXPECT_RAMP(device.Read().data(), kCount, 11);
}

CASE(EventRecordedAgainWhileAThreadWaitsForIt) {
  Device<> device;
  Pinned<> host;
  Stream held;
  Event event;
  Gate gate(held);
  WriteRamp<<<1, 32, 0, held>>>(device, kCount, 1);
  CopyAsync(host, device, held);
  CHECK(cudaEventRecord(event, held));
  Thread waiter([&] {
    CHECK(cudaEventSynchronize(event));
    EXPECT_RAMP(host, kCount, 1);
  });
  Pause();
  CHECK(cudaEventRecord(event, held));
  gate.Open();
}

CASE(DestroyedEventsAndStreamsStillOrderTheirWork) {
  Device<> device;
  Pinned<> host;
  Stream held, waiter;
  Gate gate(held);
  WriteRamp<<<1, 32, 0, held>>>(device, kCount, 1);
  {
    Stream middle;
    Follow(middle, held);
    Increase<<<1, 32, 0, middle>>>(device, kCount, 10);
    CopyAsync(host, device, middle);
    Follow(waiter, middle);
  }
  EXPECT_EQ(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
  gate.Open();
  CHECK(cudaStreamSynchronize(waiter));
  EXPECT_RAMP(host, kCount, 11);
}

CASE(ElapsedTimeCoversTheWorkBetweenTwoEvents) {
  Stream stream;
  Event start, stop;
  float milliseconds = 0;
  CHECK(cudaEventRecord(start, stream));
  CHECK(cudaEventSynchronize(start));
  Gate gate(stream);
  CHECK(cudaEventRecord(stop, stream));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, stop), CUDA_ERROR_NOT_READY);
  usleep(50000);
  gate.Open();
  CHECK(cudaEventSynchronize(stop));
  CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
  EXPECT(milliseconds > 45 && milliseconds < kCaseSeconds * 1000);
}

CASE(AStreamCallbackIsGivenItsStreamAndStatus) {
  struct Seen {
    const int* host;
    CUstream stream;
    int status, value;
  };
  Device<> device;
  Pinned<> host;
  Stream stream;
  Seen seen{host, nullptr, -1, 0};
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 8);
  CopyAsync(host, device, stream);
  auto note = [](CUstream given, CUresult status, void* data) {
    Seen& seen = *static_cast<Seen*>(data);
    seen = {seen.host, given, status, seen.host[0]};
  };
  CHECK(cuStreamAddCallback(stream, note, &seen, 0));
  CHECK(cuStreamSynchronize(stream));
  EXPECT(seen.stream == stream && seen.status == CUDA_SUCCESS && seen.value == 8);
}

CASE(StreamsKeepAndCopyTheirAttributes) {
  constexpr auto kPolicy = CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY;
  Stream first, second;
  CUstreamAttrValue value{};
  value.syncPolicy = CU_SYNC_POLICY_YIELD;
  CHECK(cuStreamSetAttribute(first, kPolicy, &value));
  CHECK(cuStreamCopyAttributes(second, first));
  value.syncPolicy = CU_SYNC_POLICY_SPIN;
  CHECK(cuStreamSetAttribute(first, kPolicy, &value));
  Middle();
  CHECK(cuStreamGetAttribute(second, kPolicy, &value));
  EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_YIELD);
  CHECK(cuStreamGetAttribute(first, kPolicy, &value));
  EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_SPIN);
}

CASE(AStreamWaitsForAWordThatAnotherWrites) {
  Device<> device, flag(2);
  Pinned<> host;
  Stream producer, consumer;
  Middle();
  CHECK(cuStreamWaitValue32(consumer, Address(flag), 3, CU_STREAM_WAIT_VALUE_GEQ));
  CopyAsync(host, device, consumer);
  EXPECT_EQ(cuStreamQuery(consumer), CUDA_ERROR_NOT_READY);
  WriteRamp<<<1, 32, 0, producer>>>(device, kCount, 1);
  CHECK(cuStreamWriteValue64(producer, Address(flag), 4, 0));
  CHECK(cuStreamSynchronize(consumer));
  EXPECT_RAMP(host, kCount, 1);
  EXPECT_EQ(cuStreamWriteValue32(producer, Address(flag) + 1, 0, 0), CUDA_ERROR_INVALID_VALUE);
}

CASE(HostAndStreamSignalEachOtherThroughWordsWithNoCall) {
  Device<> device;
  Pinned<> source, result, flags(2, cudaHostAllocMapped);
  Stream stream;
  volatile int* words = flags;
  Middle();
  CHECK(cuStreamWaitValue32(stream, Address(flags), 1, CU_STREAM_WAIT_VALUE_EQ));
  CopyAsync(device, source, stream);
  CopyAsync(result, device, stream);
  CHECK(cuStreamWriteValue32(stream, Address(flags + 1), 2, 0));
  Pause();
  SetRamp(source, kCount, 6);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  words[0] = 1;
  EXPECT(Eventually([&] { return words[1] == 2; }));
  EXPECT_RAMP(result, kCount, 6);
  CHECK(cuStreamSynchronize(stream));
}
