// A driver program for overheads.py. It prints "ready" once it has a context, and then answers each
// line of input with a number.
//
//   post N    the median nanoseconds that a launch takes its thread, over N bursts
//   launch N  the seconds that N launches take, until they have ended
//   read N    the seconds that N launches take, each with a read-back
//   mix N     the seconds that N calls of many kinds take

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuCtxSynchronize();
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuMemAlloc_v2(uint64_t* address, size_t bytes);
int cuMemsetD8Async(uint64_t address, unsigned char value, size_t bytes, void* stream);
int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* stream);
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes);
int cuEventCreate(void** event, unsigned flags);
int cuEventRecord(void* event, void* stream);
int cuEventDestroy_v2(void* event);
int cuLaunchKernel(void* function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                   unsigned blockY, unsigned blockZ, unsigned sharedBytes, void* stream,
                   void** parameters, void** extra);
}

#define CHECK(call) check(call, #call)

namespace {

constexpr const char* kKernel = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 address, .param .u64 value)
{
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [address];
  ld.param.u64 %rd2, [value];
  st.global.u64 [%rd1], %rd2;
  ret;
}
)";

void* function;
uint64_t memory;
uint64_t launched;

void check(int result, const char* call) {
  if (result == 0) return;
  std::cerr << "probe: " << call << " gave " << result << '\n';
  std::exit(1);
}

void launch() {
  launched++;
  void* parameters[] = {&memory, &launched};
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
}

void readBack() {
  uint64_t stored = 0;
  CHECK(cuMemcpyDtoH_v2(&stored, memory, sizeof stored));
  CHECK(stored != launched);
}

constexpr long kCallsInMix = 100;

void mix() {
  for (int left = 16; left > 0; left--) {
    void* event = nullptr;
    CHECK(cuMemsetD8Async(memory, 1, sizeof launched, nullptr));
    CHECK(cuMemcpyHtoDAsync_v2(memory, &launched, sizeof launched, nullptr));
    launch();
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, nullptr));
    CHECK(cuEventDestroy_v2(event));
  }
  for (int left = 3; left > 0; left--) launch();
  readBack();
}

template <class Work>
double seconds(long repeats, Work work) {
  auto start = std::chrono::steady_clock::now();
  for (long left = repeats; left > 0; left--) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double postingNanoseconds(long bursts) {
  constexpr long kBurst = 500;
  std::vector<double> costs;
  for (long left = bursts; left > 0; left--) {
    costs.push_back(seconds(kBurst, launch) / kBurst * 1e9);
    readBack();
  }
  std::ranges::sort(costs);
  return costs.at(costs.size() / 2);
}

double answer(const std::string& command, long count) {
  if (command == "post") return postingNanoseconds(count);
  if (command == "launch") return seconds(count, launch) + seconds(1, readBack);
  if (command == "read") return seconds(count, [] { launch(), readBack(); });
  CHECK(command != "mix");
  return seconds(count / kCallsInMix, mix);
}

}  // namespace

int main() {
  void *context = nullptr, *module = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  std::cout << "ready" << std::endl;
  CHECK(cuModuleLoadData(&module, kKernel));
  CHECK(cuModuleGetFunction(&function, module, "store"));
  CHECK(cuMemAlloc_v2(&memory, sizeof launched));
  std::string command;
  for (long count = 0; std::cin >> command >> count;) {
    std::cout << answer(command, count) << std::endl;
  }
  CHECK(cuCtxSynchronize());
}
