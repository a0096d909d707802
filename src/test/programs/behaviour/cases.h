// What every program here shares. A program is a list of cases that must hold on NVIDIA's driver
// and through Yonder alike. It prints a line for each expectation that fails. runner.h has its
// command line, and middle.h says where a case meets a failover.
//
// A program whose name ends in _gpu has kernels that the simulator cannot load.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "middle.h"

// Other cases may run while it rests at its middle, so that they all share one failover.
#define CASE(name) CASE_OF_KIND(name, kShared)

// It changes or measures what the whole process shares, so it has a failover to itself.
#define ALONE_CASE(name) CASE_OF_KIND(name, kAlone)

// It leaves its lease unprotected, as documented, so it meets no failover.
#define UNPROTECTED_CASE(name) CASE_OF_KIND(name, kUnprotected)

// It needs something that the simulator lacks.
#define GPU_CASE(name) CASE_OF_KIND(name, kRealGpu)

// It runs only when it is named, which is for InChild.
#define CHILD_CASE(name) CASE_OF_KIND(name, kChild)

#define CASE_OF_KIND(name, kind)                                \
  static void name();                                           \
  static const bool name##Added = Add(#name, name, Case::kind); \
  static void name()

#define HERE (Place{__FILE__, __LINE__})

// A failed CHECK ends the case. After a failed EXPECT, it goes on.
#define CHECK(call) (Expect(HERE, #call, (long long)(call), 0) ? void() : throw Abandoned())
#define EXPECT_EQ(actual, expected) \
  Expect(HERE, #actual, (long long)(actual), (long long)(expected))
#define EXPECT(condition) EXPECT_EQ(bool(condition), true)
#define EXPECT_RAMP(values, count, first) ExpectRamp(HERE, #values, values, count, first)
#define EXPECT_BYTES(actual, expected, count) ExpectBytes(HERE, #actual, actual, expected, count)

constexpr int kCount = 300;
constexpr size_t kBytes = kCount * sizeof(int);
constexpr int kPatienceSeconds = 20;
constexpr int kCaseSeconds = 90;

struct Abandoned {};

struct Place {
  const char* file;
  int line;
};

struct Case {
  enum Kind { kShared, kAlone, kUnprotected, kRealGpu, kChild };
  const char* name;
  void (*run)();
  Kind kind;
};

static std::vector<Case> cases;
static std::atomic<const char*> current_case{""};
static std::atomic<int> failures;

inline bool Add(const char* name, void (*run)(), Case::Kind kind) {
  cases.push_back({name, run, kind});
  return true;
}

inline bool Expect(Place place, const std::string& what, long long actual, long long expected) {
  if (actual == expected) {
    Course::Pass(place.file, place.line, what, actual == 0);
    return true;
  }
  failures++;
  std::printf("%s, %s:%d: %s is %lld, expected %lld\n", current_case.load(), basename(place.file),
              place.line, what.c_str(), actual, expected);
  return false;
}

// A ramp is first, first + 1, first + 2 and so on.
inline bool ExpectRamp(Place place, const std::string& what, const int* values, int count,
                       int first) {
  for (int i = 0; i < count; i++) {
    if (values[i] != first + i) {
      return Expect(place, what + "[" + std::to_string(i) + "]", values[i], first + i);
    }
  }
  return Expect(place, what, 0, 0);
}

inline bool ExpectBytes(Place place, const std::string& what, const unsigned char* actual,
                        const unsigned char* expected, size_t count) {
  if (std::memcmp(actual, expected, count) == 0) return Expect(place, what, 0, 0);
  size_t i = 0;
  while (actual[i] == expected[i]) i++;
  return Expect(place, what + "[" + std::to_string(i) + "]", actual[i], expected[i]);
}

inline void SetRamp(int* values, int count, int first) {
  for (int i = 0; i < count; i++) values[i] = first + i;
}

// These take one block of any size.
__global__ void WriteRamp(int* values, int count, int first) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = first + i;
}

__global__ void Increase(int* values, int count, int amount) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] += amount;
}

__global__ void Copy(int* to, const int* from, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}

__device__ unsigned long long Nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Keeps its stream busy for a moment, as real work would, and without a callback.
__global__ void Linger(int microseconds = 50000) {
  unsigned long long deadline = Nanoseconds() + microseconds * 1000ULL;
  while (Nanoseconds() < deadline) __nanosleep(100000);
}

// Asking for it also loads it. NVIDIA's driver may wait for the whole device when it loads a
// kernel, so that must happen before a Gate holds a stream.
template <class Kernel>
CUfunction FunctionOf(Kernel* kernel) {
  cudaFunction_t function = nullptr;
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, kernel));
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
  return function;
}

inline int AttributeOf(CUdevice_attribute attribute) {
  int value = 0;
  CHECK(cuDeviceGetAttribute(&value, attribute, 0));
  return value;
}

inline CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <class Handle>
class Owned {
 public:
  Owned(const Owned&) = delete;
  operator Handle() const { return handle_; }

 protected:
  Owned() = default;
  Handle handle_ = nullptr;
};

// Starts as zeros.
template <class T = int>
class Device : public Owned<T*> {
 public:
  explicit Device(size_t count = kCount) : count_(count) {
    CHECK(cudaMalloc(&this->handle_, count * sizeof(T)));
    CHECK(cudaMemset(*this, 0, count * sizeof(T)));
    CHECK(cudaStreamSynchronize(nullptr));
  }
  ~Device() { cudaFree(*this); }

  std::vector<T> Read() const {
    std::vector<T> values(count_);
    CHECK(cudaMemcpy(values.data(), *this, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
};

// Starts as zeros.
template <class T = int>
struct Pinned : Owned<T*> {
  explicit Pinned(size_t count = kCount, unsigned flags = cudaHostAllocDefault) {
    CHECK(cudaHostAlloc(&this->handle_, count * sizeof(T), flags));
    std::memset(*this, 0, count * sizeof(T));
  }
  ~Pinned() { cudaFreeHost(*this); }
};

struct Stream : Owned<cudaStream_t> {
  explicit Stream(unsigned flags = cudaStreamNonBlocking) {
    CHECK(cudaStreamCreateWithFlags(&handle_, flags));
  }
  ~Stream() { cudaStreamDestroy(handle_); }
};

struct Event : Owned<cudaEvent_t> {
  explicit Event(unsigned flags = cudaEventDefault) {
    CHECK(cudaEventCreateWithFlags(&handle_, flags));
  }
  ~Event() { cudaEventDestroy(handle_); }
};

struct Exec : Owned<CUgraphExec> {
  explicit Exec(CUgraph graph) { CHECK(cuGraphInstantiateWithFlags(&handle_, graph, 0)); }
  ~Exec() { cuGraphExecDestroy(handle_); }
};

inline void CopyAsync(void* to, const void* from, cudaStream_t stream, size_t bytes = kBytes) {
  CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

// Makes later work in `waiter` follow the work that is in `stream` now.
inline void Follow(cudaStream_t waiter, cudaStream_t stream) {
  Event event(cudaEventDisableTiming);
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaStreamWaitEvent(waiter, event));
}

// The action is never freed, since a graph may run it any number of times.
inline void OnHost(cudaStream_t stream, std::function<void()> action) {
  CHECK(cudaLaunchHostFunc(
      stream, [](void* data) { (*static_cast<std::function<void()>*>(data))(); },
      new std::function<void()>(std::move(action))));
}

inline bool Eventually(const std::function<bool()>& condition) {
  for (int i = 0; i < kPatienceSeconds * 1000; i++) {
    if (condition()) return true;
    usleep(1000);
  }
  return false;
}

// Gives wrongly ordered work a chance to happen. No correct result depends on it.
inline void Pause() { usleep(30000); }

// Holds a stream, with a callback, until it is opened. NVIDIA's driver may run all callbacks on
// one thread, so no case needs another callback to run while a gate is shut.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) {
    OnHost(stream, [this] {
      EXPECT(Eventually([this] { return opened_.load(); }));
      left_ = true;
    });
  }
  ~Gate() {
    Open();
    EXPECT(Eventually([this] { return left_.load(); }));
  }

  void Open() { opened_ = true; }

 private:
  NoMiddle no_middle_;
  std::atomic<bool> opened_{false};
  std::atomic<bool> left_{false};
};

inline void Attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const Abandoned&) {
    // The failed CHECK has been counted and printed.
  }
}

// Starts with no current context, and is joined at the end of its scope.
class Thread {
 public:
  explicit Thread(std::function<void()> action) : thread_(Attempt, std::move(action)) {}
  Thread(Thread&&) = default;
  ~Thread() {
    if (thread_.joinable()) thread_.join();
  }

 private:
  NoMiddle no_middle_;
  std::thread thread_;
};

inline void UseDevice() { CHECK(cudaSetDevice(0)); }

struct Outcome {
  int status;  // As from waitpid.
  std::string output;
};

// Runs a CHILD_CASE in a new process, with shell assignments such as "A=1 B=2" in front. Its output
// is standard output and error together, and ends with "1 of 1 cases passed" if it gets that far.
inline Outcome InChild(const std::string& name, const std::string& variables = "") {
  std::string program = "/proc/" + std::to_string(getpid()) + "/exe";
  FILE* child = popen((variables + " exec " + program + " " + name + " 2>&1").c_str(), "r");
  CHECK(child == nullptr);
  std::string output;
  for (int byte; (byte = std::fgetc(child)) != EOF;) output += char(byte);
  return {pclose(child), output};
}

#include "runner.h"
