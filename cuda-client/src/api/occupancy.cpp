// The occupancy calls that take a launch's description or a function of the program's.
#include "api/attributes.h"
#include "api/kernel_call.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

template <class Frame>
Result askAboutLaunch(int32_t* answer, Handle function, const LaunchConfig* config) {
  Call call(Needs::kInit);
  require(answer != nullptr && config != nullptr);
  KernelCall launch{call.findFunction(function).id, 0, config->shape, 0};
  Bytes attributes = Bytes::ofAll(cleanAttributes(call, *config));
  call.ask(launch.function, Frame{Bytes::of(launch), attributes}).read(0, answer);
  return CUDA_SUCCESS;
}

int32_t deviceAttribute(int32_t attribute) {
  int32_t value = 0;
  check(cuDeviceGetAttribute(&value, attribute, 0));
  return value;
}

}  // namespace

Result cuOccupancyMaxActiveClusters(int32_t* clusters, Handle function,
                                    const LaunchConfig* config) {
  return askAboutLaunch<frames::yoMaxActiveClusters>(clusters, function, config);
}

Result cuOccupancyMaxPotentialClusterSize(int32_t* size, Handle function,
                                          const LaunchConfig* config) {
  return askAboutLaunch<frames::yoMaxClusterSize>(size, function, config);
}

// The largest of the block sizes, in whole warps, that keep the most threads active.
Result cuOccupancyMaxPotentialBlockSizeWithFlags(int32_t* grid, int32_t* block, Handle function,
                                                 void* sharedOf, uint64_t sharedBytes,
                                                 int32_t limit, uint32_t flags) {
  enum : int32_t {
    kFunctionThreads = 0,
    kWarpSize = 10,
    kMultiprocessors = 16,
    kResidentThreads = 39
  };
  require(grid != nullptr && block != nullptr && limit >= 0);
  int32_t largest = 0;
  check(cuFuncGetAttribute(&largest, kFunctionThreads, function));
  if (limit > 0) largest = std::min(largest, limit);
  int32_t warp = deviceAttribute(kWarpSize);
  int32_t bestBlocks = 0;
  int32_t bestSize = 0;
  for (int32_t size = largest;
       size > 0 && bestBlocks * bestSize < deviceAttribute(kResidentThreads);
       size = (size - 1) / warp * warp) {
    if (sharedOf != nullptr) sharedBytes = reinterpret_cast<size_t (*)(int)>(sharedOf)(size);
    int32_t blocks = 0;
    check(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, function, size, sharedBytes,
                                                               flags));
    if (blocks * size > bestBlocks * bestSize) {
      bestBlocks = blocks;
      bestSize = size;
    }
  }
  *grid = bestBlocks * deviceAttribute(kMultiprocessors);
  *block = bestSize;
  return CUDA_SUCCESS;
}

Result cuOccupancyMaxPotentialBlockSize(int32_t* grid, int32_t* block, Handle function,
                                        void* sharedOf, uint64_t sharedBytes, int32_t limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, sharedOf, sharedBytes,
                                                   limit, 0);
}

}  // namespace yonder::api
