// Several contexts, resets, and the life of a process.

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "cases.h"

__device__ int counter = 5;

__global__ void CountUp(int* out) { *out = ++counter; }

static int NextCount() {
  Device<> out(1);
  CountUp<<<1, 1>>>(out);
  return out.Read()[0];
}

static CUcontext Current() {
  CUcontext context = nullptr;
  CHECK(cuCtxGetCurrent(&context));
  return context;
}

static size_t Limit(CUlimit limit) {
  size_t value = 0;
  CHECK(cuCtxGetLimit(&value, limit));
  return value;
}

static void ExpectPassed(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0);
  if (outcome.status != 0) std::printf("%s", outcome.output.c_str());
}

ALONE_CASE(EachContextHasItsOwnGlobalsObjectsAndLimits) {
  CUcontext primary = Current(), second = nullptr, found = nullptr;
  int first_count = NextCount();
  size_t stack = Limit(CU_LIMIT_STACK_SIZE);
  Device<> shared;
  CHECK(cuCtxCreate(&second, nullptr, CU_CTX_SCHED_BLOCKING_SYNC, 0));
  EXPECT(Current() == second && second != primary);
  CHECK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, stack + 1024));
  EXPECT_EQ(NextCount(), 6);
  EXPECT_EQ(NextCount(), 7);
  CUstream stream = nullptr;
  CUdeviceptr own = 0;
  CHECK(cuStreamCreate(&stream, 0));
  CHECK(cuMemAlloc(&own, kBytes));
  WriteRamp<<<1, 32, 0, stream>>>(reinterpret_cast<int*>(own), kCount, 1);

  Middle();
  unsigned flags = 0;
  CHECK(cuCtxGetFlags(&flags));
  EXPECT_EQ(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_BLOCKING_SYNC);
  EXPECT_EQ(NextCount(), 8);
  EXPECT_EQ(Limit(CU_LIMIT_STACK_SIZE), stack + 1024);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxPushCurrent(primary));
  EXPECT_EQ(Limit(CU_LIMIT_STACK_SIZE), stack);
  EXPECT_EQ(NextCount(), first_count + 1);
  CHECK(cuStreamGetCtx(stream, &found));
  EXPECT(found == second);
  CHECK(cuMemcpy(Address(shared), own, kBytes));
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxPopCurrent(&found));
  CHECK(cuCtxDestroy(second));
  EXPECT(Current() == primary);
  EXPECT_RAMP(shared.Read().data(), kCount, 1);
  EXPECT_EQ(cuMemFree(own), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT);
}

CASE(AContextThatAnotherThreadDestroysSaysSo) {
  CUcontext context = nullptr;
  CUdeviceptr address = 0;
  CHECK(cuCtxCreate(&context, nullptr, 0, 0));
  Middle();
  Thread([&] { CHECK(cuCtxDestroy(context)); });
  EXPECT_EQ(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  CHECK(cuCtxPopCurrent(&context));
}

// It is current while it lives.
struct Context : Owned<CUcontext> {
  explicit Context(unsigned flags = 0) {
    CHECK(cuCtxCreate(&handle_, nullptr, flags, 0));
    for (CUfunction loaded : {FunctionOf(WriteRamp), FunctionOf(Increase), FunctionOf(Linger)}) {
      EXPECT(loaded != nullptr);
    }
  }
  ~Context() { cuCtxDestroy(handle_); }
};

CASE(ALegacyStreamDoesNotWaitForAnotherContexts) {
  CUcontext primary = Current();
  Device<> first;
  Context context;
  Device<> second;
  Middle();
  for (bool primaryIsHeld : {true, false}) {
    CHECK(cuCtxPushCurrent(primaryIsHeld ? primary : context));
    Gate gate(nullptr);
    CHECK(cuCtxSetCurrent(primaryIsHeld ? context : primary));
    const Device<>& own = primaryIsHeld ? second : first;
    WriteRamp<<<1, 32>>>(own, kCount, 4);
    EXPECT_RAMP(own.Read().data(), kCount, 4);
    CHECK(cuCtxPopCurrent(nullptr));
  }
}

CASE(EveryContextOrdersItsBlockingStreamsWithItsLegacyStream) {
  Context context;
  Device<> device;
  Stream blocking(cudaStreamDefault);
  for (cudaStream_t stream : {cudaStream_t{blocking}, cudaStreamPerThread}) {
    Linger<<<1, 1, 0, stream>>>();
    WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1);
    Middle();
    Increase<<<1, 32>>>(device, kCount, 10);
    Linger<<<1, 1>>>();
    Increase<<<1, 32>>>(device, kCount, 10);
    Pinned<> host;
    CopyAsync(host, device, stream);
    CHECK(cudaStreamSynchronize(stream));
    EXPECT_RAMP(host, kCount, 21);
  }
  {
    Stream destroyed(cudaStreamDefault);
    Linger<<<1, 1, 0, destroyed>>>();
    WriteRamp<<<1, 32, 0, destroyed>>>(device, kCount, 7);
  }
  EXPECT_RAMP(device.Read().data(), kCount, 7);
}

CASE(AQueryOfALegacyStreamCoversItsBlockingStreamsAndOrdersNone) {
  Context context;
  Device<> device;
  Stream held(cudaStreamDefault), other(cudaStreamDefault);
  Middle();
  {
    Gate gate(held);
    EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
    WriteRamp<<<1, 32, 0, other>>>(device, kCount, 5);
    CHECK(cuStreamSynchronize(other));
    EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
  }
  EXPECT(Eventually([] { return cuStreamQuery(nullptr) == CUDA_SUCCESS; }));
  EXPECT_RAMP(device.Read().data(), kCount, 5);
}

CASE(OnlyItsOwnContextsCaptureForbidsALegacyStream) {
  CUcontext primary = Current();
  Device<> device;
  Context context;
  Stream blocking(cudaStreamDefault);
  CUgraph graph = nullptr;
  CUstreamCaptureStatus status;
  Middle();
  CHECK(cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_EQ(cuStreamIsCapturing(nullptr, &status), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  CHECK(cuCtxPushCurrent(primary));
  EXPECT_EQ(cuMemsetD32Async(Address(device), 9, kCount, nullptr), CUDA_SUCCESS);
  CHECK(cuCtxPopCurrent(nullptr));
  CHECK(cuStreamEndCapture(blocking, &graph));
  CHECK(cuGraphDestroy(graph));
  EXPECT_EQ(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_RELAXED),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CASE(ACopyBetweenContextsFollowsTheWorkOfBoth) {
  CUcontext primary = Current();
  Device<> source;
  Context context;
  Device<> target;
  Middle();
  CHECK(cuCtxPushCurrent(primary));
  Linger<<<1, 1>>>();
  WriteRamp<<<1, 32>>>(source, kCount, 3);
  CHECK(cuCtxPopCurrent(nullptr));
  CHECK(cuMemcpyPeer(Address(target), context, Address(source), primary, kBytes));
  EXPECT_RAMP(target.Read().data(), kCount, 3);
}

CASE(AContextCanMakeEverySynchronousCopyAndFillWait) {
  Context context(CU_CTX_SYNC_MEMOPS);
  Device<> first, second;
  Event before;
  unsigned flags = 0;
  CHECK(cuCtxGetFlags(&flags));
  EXPECT_EQ(flags & CU_CTX_SYNC_MEMOPS, CU_CTX_SYNC_MEMOPS);
  Middle();
  for (bool fills : {true, false}) {
    Linger<<<1, 1>>>();
    CHECK(cuEventRecord(before, nullptr));
    CHECK(fills ? cuMemsetD32(Address(first), 5, kCount)
                : cuMemcpyDtoD(Address(second), Address(first), kBytes));
    EXPECT_EQ(cuEventQuery(before), CUDA_SUCCESS);
  }
  EXPECT_EQ(second.Read()[kCount - 1], 5);
}

CASE(AContextRecordsAndAwaitsEvents) {
  Device<> device;
  Pinned<> host;
  Stream first, second;
  Event event(cudaEventDisableTiming);
  Linger<<<1, 1, 0, first>>>();
  WriteRamp<<<1, 32, 0, first>>>(device, kCount, 1);
  CHECK(cuCtxRecordEvent(Current(), event));
  CHECK(cuCtxWaitEvent(Current(), event));
  CopyAsync(host, device, second);
  CHECK(cuStreamSynchronize(second));
  EXPECT_RAMP(host, kCount, 1);
  CHECK(cuEventQuery(event));
}

CASE(ACopyAfterACallbackFollowsAnEventThatItsContextAwaits) {
  Device<> source, target;
  Pinned<> host;
  Stream first, second;
  Event event(cudaEventDisableTiming);
  OnHost(second, [] {});
  CHECK(cuStreamSynchronize(second));
  Linger<<<1, 1, 0, first>>>();
  WriteRamp<<<1, 32, 0, first>>>(source, kCount, 1);
  CopyAsync(host, source, first);
  CHECK(cuEventRecord(event, first));
  CHECK(cuCtxWaitEvent(Current(), event));
  CopyAsync(target, host, second);
  CHECK(cuStreamSynchronize(second));
  EXPECT_RAMP(target.Read().data(), kCount, 1);
}

CASE(SignalsDoNotEndAWait) {
  static std::atomic<int> signals;
  struct sigaction action{};
  action.sa_handler = [](int) { signals++; };
  sigaction(SIGUSR1, &action, nullptr);
  Device<> device;
  Pinned<> host;
  Stream stream;
  Middle();
  Gate gate(stream);
  WriteRamp<<<1, 32, 0, stream>>>(device, kCount, 1);
  CopyAsync(host, device, stream);
  Thread sender([&gate, waiter = pthread_self()] {
    for (int i = 0; i < 30; i++, usleep(2000)) pthread_kill(waiter, SIGUSR1);
    gate.Open();
  });
  CHECK(cuStreamSynchronize(stream));
  EXPECT_RAMP(host, kCount, 1);
  EXPECT(signals > 0);
}

CASE(ProfilingCallsSucceedWithNoProfiler) {
  for (const char* name : {"cuProfilerStart", "cuProfilerStop"}) {
    void* function = nullptr;
    CHECK(cuGetProcAddress(name, &function, CUDA_VERSION, 0, nullptr));
    CHECK(reinterpret_cast<CUresult (*)()>(function)());
  }
}

CASE(TheErrorLogHasAFailedCall) {
  Middle();
  CUlogIterator iterator = 0;
  CUstream stream = nullptr;
  CHECK(cuLogsCurrent(&iterator, 0));
  EXPECT_EQ(cuStreamCreate(&stream, 0x100), CUDA_ERROR_INVALID_VALUE);
  char text[4096];
  size_t size = sizeof text;
  CHECK(cuLogsDumpToMemory(&iterator, text, &size, 0));
  EXPECT(std::strstr(text, "cuStreamCreate") != nullptr);
}

// Its destructor runs after the runtime's own handlers.
static struct LateUser {
  ~LateUser() {
    if (memory == 0) return;
    CUresult result = cuMemFree(memory);
    bool allowed = result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED ||
                   result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
                   result == CUDA_ERROR_INVALID_CONTEXT;
    std::printf(allowed ? "destroyed\n" : "the late free gave %d\n", result);
  }

  CUdeviceptr memory = 0;
} late_user;

CHILD_CASE(ExitWithWorkInFlight) {
  CHECK(cuMemAlloc(&late_user.memory, kBytes));
  Linger<<<1, 1>>>(300000);
  CHECK(cudaMemsetAsync(reinterpret_cast<void*>(late_user.memory), 1, kBytes));
  std::exit(7);
}

CHILD_CASE(UseTheDevice) { EXPECT_EQ(NextCount(), 6); }

UNPROTECTED_CASE(AnotherProgramStartsAndExitsWithWorkInFlight) {
  Device<> device;
  WriteRamp<<<1, 32>>>(device, kCount, 1);
  Outcome outcome = InChild("ExitWithWorkInFlight");
  EXPECT(WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) == 7);
  EXPECT(outcome.output.find("destroyed") != std::string::npos);
  EXPECT_RAMP(device.Read().data(), kCount, 1);
}

__global__ void Print(int number) { printf("kernel %d, ", number); }

CHILD_CASE(QueryAndThenWait) {
  Stream stream;
  Event event;
  std::function<CUresult()> queries[] = {[&] { return cuStreamQuery(stream); },
                                         [&] { return cuEventQuery(event); }};
  for (int number = 0; number < 4; number++) {
    Print<<<1, 1, 0, stream>>>(number);
    CHECK(cuEventRecord(event, stream));
    Pause();
    EXPECT(Eventually([&] { return queries[number / 2]() == CUDA_SUCCESS; }));
    CHECK(number % 2 == 0 ? cuStreamSynchronize(stream) : cuEventSynchronize(event));
    std::printf("host %d, ", number);
  }
}

UNPROTECTED_CASE(AWaitBringsOutWhatKernelsPrintedEvenAfterAQuery) {
  std::string output = InChild("QueryAndThenWait").output;
  const char* order = "kernel 0, host 0, kernel 1, host 1, kernel 2, host 2, kernel 3, host 3, ";
  if (!EXPECT(output.find(order) != std::string::npos)) std::printf("%s", output.c_str());
}

UNPROTECTED_CASE(TheEnvironmentChoosesDevicesAndLoading) {
  ExpectPassed(InChild("UseTheDevice", "CUDA_VISIBLE_DEVICES=0,7 CUDA_MODULE_LOADING=EAGER"));
  for (const char* hidden : {"CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES=-1,0"}) {
    EXPECT(InChild("UseTheDevice", hidden).output.find("cudaSetDevice(0) is 100") !=
           std::string::npos);
  }
}

ALONE_CASE(AResetFreesEverythingAndTheDeviceCanBeUsedAgain) {
  size_t stack = Limit(CU_LIMIT_STACK_SIZE);
  for (int round = 0; round < 3; round++) {
    CUdeviceptr address = 0;
    NextCount();
    CHECK(cuMemAlloc(&address, 64 << 20));
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, stack + 2048));
    Linger<<<1, 1>>>(5000);
    CHECK(cudaDeviceReset());
    unsigned flags = 0;
    int active = 1;
    CHECK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT_EQ(active, 0);
    EXPECT_EQ(NextCount(), 6);
    if (round == 1) Middle();
    EXPECT_EQ(NextCount(), 7);
    int value = 0;
    CHECK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
    EXPECT_EQ(value, 7);
    EXPECT_EQ(Limit(CU_LIMIT_STACK_SIZE), stack);
    EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
  }
}
