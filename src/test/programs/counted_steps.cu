// Repeats each kind of step that frameworks take, between cuProfilerStart and cuProfilerStop, so
// that YONDER_STATS counts it. It checks each result, and prints the steps' names in their order.
// Usage: counted_steps REPEATS

#include <cuda.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>

#define REQUIRE(condition) \
  ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))
#define CHECK(call) REQUIRE((call) == 0)

extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

__global__ void Store(int* target, int value) { *target = value; }

__global__ void Unused(int* target) { *target = 0; }

__global__ void Linger() {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    __nanosleep(100000);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < 3000000);
}

static int repeats;
static int *device, *pinned;
static cudaStream_t stream, other;
static cudaEvent_t event;

static void Count(const char* name, const std::function<void()>& work) {
  CHECK(cudaDeviceSynchronize());
  CHECK(cuProfilerStart());
  work();
  CHECK(cuProfilerStop());
  std::printf("%s\n", name);
}

// The first two steps teach the client which shapes the driver accepts.
static void CountSteps(const char* name, const std::function<void(int)>& step) {
  for (int number = 1; number <= 2; number++) step(number);
  Count(name, [&] {
    for (int number = 3; number < 3 + repeats; number++) step(number);
  });
}

static int Read() {
  int value = 0;
  CHECK(cudaMemcpyAsync(&value, device, sizeof value, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  return value;
}

static void StoreAndCopy(int value) {
  Store<<<1, 1, 0, stream>>>(device, value);
  CHECK(cudaMemcpyAsync(pinned, device, sizeof(int), cudaMemcpyDeviceToHost, stream));
}

static void Poll(const std::function<CUresult()>& query) {
  CUresult result;
  while ((result = query()) == CUDA_ERROR_NOT_READY) usleep(50);
  CHECK(result);
}

static cudaGraph_t GraphThatStores(int value) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  Store<<<1, 1, 0, stream>>>(device, value);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

static void CountWaits() {
  CountSteps("launch", [](int number) { Store<<<1, 1, 0, stream>>>(device, number); });
  CountSteps("read back", [](int number) {
    Store<<<1, 1, 0, stream>>>(device, number);
    REQUIRE(Read() == number);
  });
  CountSteps("wait again", [](int number) {
    StoreAndCopy(number);
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaEventSynchronize(event));
    REQUIRE(*pinned == number);
    cudaEvent_t spare = nullptr;
    CHECK(cudaEventCreate(&spare));
    CHECK(cudaEventDestroy(spare));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaEventQuery(event));
  });
}

static void CountPolls() {
  CountSteps("poll an event", [](int) {
    Linger<<<1, 1, 0, stream>>>();
    CHECK(cudaEventRecord(event, stream));
    Poll([] { return cuEventQuery(event); });
  });
  CountSteps("poll a stream", [](int) {
    Linger<<<1, 1>>>();
    Poll([] { return cuStreamQuery(nullptr); });
  });
  CountSteps("poll for a copy", [](int number) {
    Linger<<<1, 1, 0, stream>>>();
    StoreAndCopy(number);
    Poll([] { return cuStreamQuery(stream); });
    REQUIRE(*pinned == number);
  });
  // The callback proves that the event is complete, whether or not its own word has come.
  CountSteps("query after a callback", [](int) {
    static std::atomic<bool> ran;
    ran = false;
    Linger<<<1, 1, 0, stream>>>();
    CHECK(cudaEventRecord(event, stream));
    cuEventQuery(event);
    CHECK(cudaStreamWaitEvent(other, event));
    CHECK(cudaLaunchHostFunc(other, [](void*) { ran = true; }, nullptr));
    while (!ran) sched_yield();
    CHECK(cuEventQuery(event));
  });
}

static void CountCallbacks() {
  CountSteps("callback", [](int number) {
    StoreAndCopy(number);
    CHECK(cudaLaunchHostFunc(stream, [](void*) { ++*pinned; }, nullptr));
    CHECK(cudaStreamSynchronize(stream));
    REQUIRE(*pinned == number + 1);
  });
  // The callback lasts until its copy is under way, as it does across any real network.
  CountSteps("callback that fills a source", [](int number) {
    static std::atomic<bool> copying;
    copying = false;
    *pinned = number;
    auto fill = [](void*) {
      while (!copying) usleep(50);
      *pinned += 100;
    };
    CHECK(cudaLaunchHostFunc(stream, fill, nullptr));
    CHECK(cudaMemcpyAsync(device, pinned, sizeof(int), cudaMemcpyHostToDevice, stream));
    size_t available = 0, total = 0;
    CHECK(cudaMemGetInfo(&available, &total));
    copying = true;
    CHECK(cudaStreamSynchronize(stream));
    REQUIRE(Read() == number + 100);
  });
}

static void CountGraphUpdates() {
  cudaGraph_t children[] = {GraphThatStores(10), GraphThatStores(11)};
  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t exec = nullptr, plain = nullptr;
  CHECK(cudaGraphCreate(&parent, 0));
  CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, children[0]));
  CHECK(cudaGraphInstantiate(&exec, parent));
  CHECK(cudaGraphInstantiate(&plain, children[0]));
  CountSteps("update a child graph", [&](int number) {
    CHECK(cuGraphExecChildGraphNodeSetParams(exec, node, children[number % 2]));
    CHECK(cudaGraphLaunch(exec, stream));
    REQUIRE(Read() == 10 + number % 2);
  });
  CUgraphExecUpdateResultInfo outcome;
  CountSteps("update an exec", [&](int number) {
    CHECK(cuGraphExecUpdate(plain, children[number % 2], &outcome));
    CHECK(cudaGraphLaunch(plain, stream));
    REQUIRE(Read() == 10 + number % 2);
  });

  // A graph that no longer fits is refused at the call, and nothing sticks.
  cudaGraphNode_t extra = nullptr;
  CHECK(cudaGraphAddEmptyNode(&extra, children[1], nullptr, 0));
  REQUIRE(cuGraphExecChildGraphNodeSetParams(exec, node, children[1]) != CUDA_SUCCESS);
  REQUIRE(cuGraphExecUpdate(plain, children[1], &outcome) == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  REQUIRE(outcome.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

int main(int, char** arguments) {
  repeats = std::atoi(arguments[1]);
  CHECK(cudaMalloc(&device, sizeof(int)));
  CHECK(cudaMallocHost(&pinned, sizeof(int)));
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  CHECK(cudaEventCreate(&event));
  CountWaits();
  CountPolls();
  CountCallbacks();
  CountGraphUpdates();
  Count("first use of a kernel", [] {
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, Unused));
    REQUIRE(attributes.maxThreadsPerBlock > 0);
    Unused<<<1, 1, 0, stream>>>(device);
  });
  REQUIRE(Read() == 0);
}
