// Computes y = a * x + y on a GPU, and checks every element. `./yonder demo` runs it.
//
// It is an ordinary CUDA driver program that knows nothing of Yonder. It declares the few calls
// that it makes and carries its kernel as PTX, so it builds without the CUDA toolkit:
//
//   c++ -std=c++20 examples/saxpy.cpp -Lbuild/lib -lcuda -o saxpy
//   ./yonder run --simulate -- ./saxpy
//
// With --pause it waits for a line of input halfway, which is the time to kill its node.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

extern "C" {
using CUresult = int;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUcontext = struct CUctx_st*;
using CUmodule = struct CUmod_st*;
using CUfunction = struct CUfunc_st*;
using CUstream = struct CUstream_st*;

CUresult cuInit(unsigned flags);
CUresult cuGetErrorName(CUresult error, const char** name);
CUresult cuDeviceGet(CUdevice* device, int ordinal);
CUresult cuDeviceGetName(char* name, int length, CUdevice device);
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxSynchronize();
CUresult cuModuleLoadData(CUmodule* module, const void* image);
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name);
CUresult cuModuleUnload(CUmodule module);
CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t bytes);
CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t bytes);
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra);
}

namespace {

constexpr unsigned kElements = 10000;
constexpr unsigned kBlockSize = 256;
constexpr int kLaunches = 20;

constexpr char kPtx[] = R"(
.version 6.4
.target sm_75
.address_size 64

.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y)
{
  .reg .pred %p<2>;
  .reg .b32 %r<6>;
  .reg .f32 %f<5>;
  .reg .b64 %rd<8>;

  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.s32 %r4, %r1, %r2, %r3;
  ld.param.u32 %r5, [n];
  setp.ge.u32 %p1, %r4, %r5;
  @%p1 bra DONE;

  ld.param.f32 %f1, [a];
  ld.param.u64 %rd1, [x];
  ld.param.u64 %rd2, [y];
  cvta.to.global.u64 %rd3, %rd1;
  cvta.to.global.u64 %rd4, %rd2;
  mul.wide.u32 %rd5, %r4, 4;
  add.s64 %rd6, %rd3, %rd5;
  add.s64 %rd7, %rd4, %rd5;
  ld.global.f32 %f2, [%rd6];
  ld.global.f32 %f3, [%rd7];
  fma.rn.f32 %f4, %f1, %f2, %f3;
  st.global.f32 [%rd7], %f4;
DONE:
  ret;
}
)";

void Check(CUresult result, const char* call) {
  if (result == 0) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  std::fprintf(stderr, "saxpy: %s failed: %s\n", call, name != nullptr ? name : "unknown error");
  std::exit(1);
}

#define CHECK(call) Check((call), #call)

CUdeviceptr Upload(const std::vector<float>& values) {
  CUdeviceptr address = 0;
  CHECK(cuMemAlloc_v2(&address, values.size() * sizeof(float)));
  CHECK(cuMemcpyHtoD_v2(address, values.data(), values.size() * sizeof(float)));
  return address;
}

void Pause(int launches) {
  CHECK(cuCtxSynchronize());
  std::printf("saxpy: paused after %d launches, with its sums so far only on the GPU\n", launches);
  std::fflush(stdout);
  std::getchar();
}

// Adds a * x to y, kLaunches times over.
std::vector<float> Accumulate(float a, const std::vector<float>& x, std::vector<float> y,
                              bool pause) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CHECK(cuModuleLoadData(&module, kPtx));
  CHECK(cuModuleGetFunction(&kernel, module, "saxpy"));

  unsigned count = kElements;
  CUdeviceptr device_x = Upload(x);
  CUdeviceptr device_y = Upload(y);
  void* arguments[] = {&count, &a, &device_x, &device_y};
  unsigned blocks = (kElements + kBlockSize - 1) / kBlockSize;
  for (int launch = 0; launch < kLaunches; launch++) {
    if (pause && launch == kLaunches / 2) Pause(launch);
    CHECK(cuLaunchKernel(kernel, blocks, 1, 1, kBlockSize, 1, 1, 0, nullptr, arguments, nullptr));
  }
  CHECK(cuMemcpyDtoH_v2(y.data(), device_y, y.size() * sizeof(float)));

  CHECK(cuMemFree_v2(device_x));
  CHECK(cuMemFree_v2(device_y));
  CHECK(cuModuleUnload(module));
  return y;
}

}  // namespace

int main(int count, char** arguments) {
  bool pause = count == 2 && std::string_view(arguments[1]) == "--pause";
  if (count > 1 && !pause) {
    std::fprintf(stderr, "usage: saxpy [--pause]\n");
    return 2;
  }

  CUdevice device = 0;
  CUcontext context = nullptr;
  char name[256];
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  std::printf("saxpy: %d launches over %u elements on %s\n", kLaunches, kElements, name);

  // Every value is a small multiple of a half, so the sums are exact in single precision.
  const float a = 2.5F;
  std::vector<float> x(kElements);
  std::vector<float> y(kElements);
  for (unsigned i = 0; i < kElements; i++) {
    x[i] = static_cast<float>(i);
    y[i] = static_cast<float>(i % 7);
  }
  std::vector<float> result = Accumulate(a, x, y, pause);
  CHECK(cuDevicePrimaryCtxRelease_v2(device));

  for (unsigned i = 0; i < kElements; i++) {
    float expected = y[i] + kLaunches * a * x[i];
    if (result[i] != expected) {
      std::fprintf(stderr, "saxpy: element %u is %g, and should be %g\n", i, result[i], expected);
      return 1;
    }
  }
  std::printf("saxpy: all %u results are right\n", kElements);
  std::fflush(stdout);
  return 0;
}
