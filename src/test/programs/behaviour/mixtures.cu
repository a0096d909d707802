// Random but repeatable mixtures of copies, kernels, callbacks, graphs and waits over one pinned
// allocation, each checked against a model of what running them in order gives.

#include <algorithm>

#include "cases.h"

using Byte = unsigned char;

// Not a multiple of a cache line, so that neighbouring regions share one.
constexpr int kRegionBytes = 200;
constexpr int kSteps = 400;

__global__ void MoveBytes(Byte* to, const Byte* from, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}

__global__ void SetBytes(Byte* to, Byte value, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = value;
}

// Owns one region of the pinned allocation, and one of device memory.
class Mixture {
 public:
  Mixture(Byte* host, unsigned seed, bool with_graphs)
      : host_(host), seed_(seed), state_(seed), with_graphs_(with_graphs) {}

  void Run() {
    for (step_ = 0; step_ < kSteps && !wrong_; step_++) Step();
    CHECK(cudaStreamSynchronize(stream_));
    Compare("the host", step_, host_, host_model_);
    Compare("the device", step_, device_.Read().data(), device_model_);
  }

 private:
  using Model = std::vector<Byte>;

  int Random(int bound) { return ((state_ = state_ * 1664525 + 1013904223) >> 8) % bound; }

  void Compare(const char* who, int step, const Byte* actual, const Model& expected) {
    if (wrong_) return;
    std::string what =
        "at seed " + std::to_string(seed_) + ", step " + std::to_string(step) + ", " + who;
    wrong_ = !ExpectBytes(HERE, what, actual, expected.data(), kRegionBytes);
  }

  void Wait() {
    Event event;
    CHECK(cudaEventRecord(event, stream_));
    int kind = Random(3);
    if (kind == 0) CHECK(cudaStreamSynchronize(stream_));
    if (kind == 1) CHECK(cudaEventSynchronize(event));
    if (kind == 2) EXPECT(Eventually([&] { return cuEventQuery(event) == CUDA_SUCCESS; }));
  }

  void CopyByGraph(Byte* to, const Byte* from, int count) {
    CUgraph graph = nullptr;
    CHECK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CopyAsync(to, from, stream_, count);
    CHECK(cuStreamEndCapture(stream_, &graph));
    CHECK(cuGraphLaunch(Exec(graph), stream_));
    CHECK(cuGraphDestroy(graph));
  }

  void Step() {
    int count = 1 + Random(kRegionBytes);
    int start = Random(kRegionBytes - count + 1);
    // With so few values, a write often restores what an earlier one replaced.
    Byte value = Random(3);
    Byte* host = host_ + start;
    Byte* device = device_ + start;
    Byte* host_model = &host_model_[start];
    Byte* device_model = &device_model_[start];
    switch (Random(with_graphs_ ? 14 : 13)) {
      case 0:
      case 1:
        CopyAsync(device, host, stream_, count);
        std::copy_n(host_model, count, device_model);
        break;
      case 2:
      case 3:
        CopyAsync(host, device, stream_, count);
        std::copy_n(device_model, count, host_model);
        break;
      case 4:
        CHECK(cudaMemsetAsync(device, value, count, stream_));
        std::fill_n(device_model, count, value);
        break;
      case 5:
        SetBytes<<<1, 8, 0, stream_>>>(host, value, count);
        std::fill_n(host_model, count, value);
        break;
      case 6:
        MoveBytes<<<1, 8, 0, stream_>>>(device, host, count);
        std::copy_n(host_model, count, device_model);
        break;
      case 7:
        OnHost(stream_, [this, host, count, value, step = step_, expected = host_model_] {
          Compare("a callback's host", step, host_, expected);
          std::fill_n(host, count, value);
        });
        std::fill_n(host_model, count, value);
        break;
      case 8:
        Linger<<<1, 1, 0, stream_>>>(Random(2000));
        break;
      case 9: {
        cudaStream_t next = stream_ == first_ ? second_ : first_;
        Follow(next, stream_);
        stream_ = next;
        break;
      }
      case 10:
      case 11:
        Wait();
        Compare("the host", step_, host_, host_model_);
        std::fill_n(host, count, value);
        std::fill_n(host_model, count, value);
        break;
      case 12:
        CHECK(cudaDeviceSynchronize());
        break;
      default:
        if (value == 0) {
          CopyByGraph(device, host, count);
          std::copy_n(host_model, count, device_model);
        } else {
          CopyByGraph(host, device, count);
          std::copy_n(device_model, count, host_model);
        }
    }
  }

  Byte* const host_;
  const unsigned seed_;
  unsigned state_;
  const bool with_graphs_;
  int step_ = 0;
  std::atomic<bool> wrong_{false};
  Model host_model_ = Model(kRegionBytes);
  Model device_model_ = Model(kRegionBytes);
  Device<Byte> device_{kRegionBytes};
  Stream first_;
  Stream second_;
  cudaStream_t stream_ = first_;
};

static void Mix(int threads, unsigned flags, bool with_graphs) {
  for (int round = 0; round < 4; round++) {
    Pinned<Byte> host(threads * kRegionBytes, flags);
    std::vector<Thread> running;
    for (int index = 0; index < threads; index++) {
      running.emplace_back([&, index] {
        UseDevice();
        Mixture(host + index * kRegionBytes, 10 * round + index, with_graphs).Run();
      });
    }
  }
}

CASE(OneThread) { Mix(1, cudaHostAllocDefault, false); }

CASE(OneThreadWithGraphs) { Mix(1, cudaHostAllocDefault, true); }

CASE(ThreadsShareAnAllocation) { Mix(3, cudaHostAllocDefault, false); }

CASE(ThreadsShareAMappedAllocation) { Mix(3, cudaHostAllocMapped, false); }
