// Copies of contiguous bytes.
#include "driver_api.h"
#include "memory/transfers.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

// The sides that the call's name says are on the device.
enum DeviceSides { kAnySides = 0, kToDevice = 1, kFromDevice = 2 };

Result copy(uint64_t destination, uint64_t source, uint64_t size, Handle handle, int deviceSides,
            Timing timing) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (size == 0) return CUDA_SUCCESS;
  Place to = Place::of(call.session, destination, size, kAccessReadWrite);
  Place from = Place::of(call.session, source, size);
  require(!((deviceSides & kToDevice) != 0 && to.isPageable()));
  require(!((deviceSides & kFromDevice) != 0 && from.isPageable()));
  transfer(call, stream, to, from, size, timing);
  return CUDA_SUCCESS;
}

}  // namespace

Result cuMemcpy(uint64_t destination, uint64_t source, uint64_t size) {
  return copy(destination, source, size, nullptr, kAnySides, Timing::kSynchronous);
}

Result cuMemcpyHtoD_v2(uint64_t destination, const void* source, uint64_t size) {
  return copy(destination, addressOf(source), size, nullptr, kToDevice, Timing::kSynchronous);
}

Result cuMemcpyDtoH_v2(void* destination, uint64_t source, uint64_t size) {
  return copy(addressOf(destination), source, size, nullptr, kFromDevice, Timing::kSynchronous);
}

Result cuMemcpyDtoD_v2(uint64_t destination, uint64_t source, uint64_t size) {
  return copy(destination, source, size, nullptr, kToDevice | kFromDevice, Timing::kSynchronous);
}

Result cuMemcpyAsync(uint64_t destination, uint64_t source, uint64_t size, Handle stream) {
  return copy(destination, source, size, stream, kAnySides, Timing::kAsynchronous);
}

Result cuMemcpyHtoDAsync_v2(uint64_t destination, const void* source, uint64_t size,
                            Handle stream) {
  return copy(destination, addressOf(source), size, stream, kToDevice, Timing::kAsynchronous);
}

Result cuMemcpyDtoHAsync_v2(void* destination, uint64_t source, uint64_t size, Handle stream) {
  return copy(addressOf(destination), source, size, stream, kFromDevice, Timing::kAsynchronous);
}

Result cuMemcpyDtoDAsync_v2(uint64_t destination, uint64_t source, uint64_t size, Handle stream) {
  return copy(destination, source, size, stream, kToDevice | kFromDevice, Timing::kAsynchronous);
}

// All contexts are on the one device, and share its addresses.
Result cuMemcpyPeer(uint64_t destination, Handle, uint64_t source, Handle, uint64_t size) {
  return cuMemcpyDtoD_v2(destination, source, size);
}

Result cuMemcpyPeerAsync(uint64_t destination, Handle, uint64_t source, Handle, uint64_t size,
                         Handle stream) {
  return cuMemcpyDtoDAsync_v2(destination, source, size, stream);
}

Result cuMemcpyBatchAsync(uint64_t* destinations, uint64_t* sources, uint64_t* sizes,
                          uint64_t count, CopyAttributes* attributes, uint64_t* starts,
                          uint64_t attributeCount, uint64_t* failed, Handle handle) {
  Call call(Needs::kInit);
  give(failed, SIZE_MAX);
  Stream& stream = call.submitTo(handle);
  require(destinations != nullptr && sources != nullptr && sizes != nullptr && !stream.isLegacy());
  require(attributes != nullptr && starts != nullptr && attributeCount > 0 &&
          attributeCount <= count && starts[0] == 0);
  for (uint64_t run = 0; run < attributeCount; run++) {
    require(starts[run] < (run + 1 < attributeCount ? starts[run + 1] : count));
    requireValid(attributes[run].order);
  }
  // Nothing is copied unless all can be.
  for (uint64_t index = 0; index < count; index++) {
    give(failed, index);
    require(sizes[index] > 0);
    Place::of(call.session, destinations[index], sizes[index], kAccessReadWrite);
    Place::of(call.session, sources[index], sizes[index]);
  }
  give(failed, SIZE_MAX);
  for (uint64_t index = 0, run = 0; index < count; index++) {
    if (run + 1 < attributeCount && starts[run + 1] == index) run++;
    Place to = Place::of(call.session, destinations[index], sizes[index]);
    Place from = Place::of(call.session, sources[index], sizes[index]);
    readInOrder(call, stream, from, attributes[run].order,
                [&] { transfer(call, stream, to, from, sizes[index], Timing::kAsynchronous); });
  }
  return CUDA_SUCCESS;
}

Result cuMemcpyBatchAsync_v2(uint64_t* destinations, uint64_t* sources, uint64_t* sizes,
                             uint64_t count, CopyAttributes* attributes, uint64_t* starts,
                             uint64_t attributeCount, Handle stream) {
  return cuMemcpyBatchAsync(destinations, sources, sizes, count, attributes, starts, attributeCount,
                            nullptr, stream);
}

}  // namespace yonder::api
