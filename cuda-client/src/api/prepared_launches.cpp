// The first API for launches, in which a function is given its block and arguments beforehand.
#include "driver_api.h"
#include "session/call.h"

namespace yonder::api {
namespace {

constexpr uint32_t kMaxArgumentBytes = 4096;

struct Prepared : ObjectState {
  LaunchShape shape{{1, 1, 1}, {1, 1, 1}, 0};
  size_t size = 0;
  std::array<char, kMaxArgumentBytes> arguments{};
};

template <class Use>
Result withPrepared(Handle handle, Use use) {
  Call call(Needs::kInit);
  Object& function = call.findExact(handle, Kind::kFunction);
  if (function.kind != Kind::kFunction) return CUDA_ERROR_INVALID_HANDLE;
  use(function.state<Prepared>());
  return CUDA_SUCCESS;
}

}  // namespace

Result cuFuncSetBlockShape(Handle function, int32_t x, int32_t y, int32_t z) {
  require(x > 0 && y > 0 && z > 0);
  return withPrepared(function, [&](Prepared& prepared) {
    std::ranges::copy(std::array{x, y, z}, prepared.shape.block);
  });
}

Result cuFuncSetSharedSize(Handle function, uint32_t bytes) {
  return withPrepared(function, [&](Prepared& prepared) { prepared.shape.sharedBytes = bytes; });
}

Result cuParamSetSize(Handle function, uint32_t bytes) {
  require(bytes <= kMaxArgumentBytes);
  return withPrepared(function, [&](Prepared& prepared) { prepared.size = bytes; });
}

Result cuParamSetv(Handle function, int32_t offset, const void* bytes, uint32_t size) {
  require(offset >= 0 && uint64_t{size} + offset <= kMaxArgumentBytes &&
          (bytes != nullptr || size == 0));
  return withPrepared(function, [&](Prepared& prepared) {
    std::copy_n(static_cast<const char*>(bytes), size, prepared.arguments.begin() + offset);
  });
}

Result cuParamSeti(Handle function, int32_t offset, uint32_t number) {
  return cuParamSetv(function, offset, &number, sizeof number);
}

Result cuParamSetf(Handle function, int32_t offset, float number) {
  return cuParamSetv(function, offset, &number, sizeof number);
}

Result cuLaunchGridAsync(Handle function, int32_t width, int32_t height, Handle stream) {
  Prepared copy;
  check(withPrepared(function, [&](const Prepared& prepared) { copy = prepared; }));
  copy.shape.grid[0] = width;
  copy.shape.grid[1] = height;
  LaunchConfig config{copy.shape, stream, nullptr, 0};
  void* extra[] = {pointerTo(1), copy.arguments.data(), pointerTo(2), &copy.size, nullptr};
  return cuLaunchKernelEx(&config, function, nullptr, extra);
}

Result cuLaunchGrid(Handle function, int32_t width, int32_t height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

Result cuLaunch(Handle function) { return cuLaunchGrid(function, 1, 1); }

}  // namespace yonder::api
