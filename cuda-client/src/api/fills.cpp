// Fills, in one and two dimensions.
#include "driver_api.h"
#include "memory/synchrony.h"
#include "memory/transfers.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

// `frameFor` makes the frame from the address on the device.
template <class FrameFor>
void fillSpan(Call& call, Stream& stream, uint64_t destination, uint64_t span, Timing timing,
              FrameFor frameFor) {
  Place place = Place::of(call.session, destination, span, kAccessReadWrite);
  require(!place.isPageable());
  bool waits =
      timing == Timing::kSynchronous && !stream.capture && makesCallWait(call.session, place);
  call.post(frameFor(addressForCopy(call, &stream, place, span, true)));
  if (waits) awaitStream(call, stream);
  blockIfAsked(call, stream);
}

template <class Frame, class Value>
Result fill(uint64_t destination, Value value, uint64_t count, Handle handle, Timing timing) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (count == 0) return CUDA_SUCCESS;
  require(count <= UINT64_MAX / sizeof value && destination % sizeof value == 0);
  fillSpan(call, stream, destination, count * sizeof value, timing,
           [&](uint64_t address) { return Frame{address, value, count, stream.id}; });
  return CUDA_SUCCESS;
}

template <class Value>
Result fillRows(uint64_t destination, uint64_t pitch, Value value, uint64_t width, uint64_t height,
                Handle handle, Timing timing) {
  constexpr uint64_t kLimit = AddressRange::kDeviceBytes;
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (width == 0 || height == 0) return CUDA_SUCCESS;
  require(width <= kLimit && destination % sizeof value == 0);
  uint64_t rowBytes = width * sizeof value;
  if (height == 1) pitch = rowBytes;
  require(pitch >= rowBytes && pitch % sizeof value == 0 && height - 1 <= kLimit / pitch);
  fillSpan(
      call, stream, destination, (height - 1) * pitch + rowBytes, timing, [&](uint64_t address) {
        return frames::yoFillRows{address, pitch, value, sizeof value, width, height, stream.id};
      });
  return CUDA_SUCCESS;
}

}  // namespace

Result cuMemsetD8_v2(uint64_t destination, uint8_t value, uint64_t count) {
  return fill<frames::cuMemsetD8Async>(destination, value, count, nullptr, Timing::kSynchronous);
}

Result cuMemsetD16_v2(uint64_t destination, uint16_t value, uint64_t count) {
  return fill<frames::cuMemsetD16Async>(destination, value, count, nullptr, Timing::kSynchronous);
}

Result cuMemsetD32_v2(uint64_t destination, uint32_t value, uint64_t count) {
  return fill<frames::cuMemsetD32Async>(destination, value, count, nullptr, Timing::kSynchronous);
}

Result cuMemsetD2D8_v2(uint64_t destination, uint64_t pitch, uint8_t value, uint64_t width,
                       uint64_t height) {
  return fillRows(destination, pitch, value, width, height, nullptr, Timing::kSynchronous);
}

Result cuMemsetD2D16_v2(uint64_t destination, uint64_t pitch, uint16_t value, uint64_t width,
                        uint64_t height) {
  return fillRows(destination, pitch, value, width, height, nullptr, Timing::kSynchronous);
}

Result cuMemsetD2D32_v2(uint64_t destination, uint64_t pitch, uint32_t value, uint64_t width,
                        uint64_t height) {
  return fillRows(destination, pitch, value, width, height, nullptr, Timing::kSynchronous);
}

Result cuMemsetD8Async(uint64_t destination, uint8_t value, uint64_t count, Handle stream) {
  return fill<frames::cuMemsetD8Async>(destination, value, count, stream, Timing::kAsynchronous);
}

Result cuMemsetD16Async(uint64_t destination, uint16_t value, uint64_t count, Handle stream) {
  return fill<frames::cuMemsetD16Async>(destination, value, count, stream, Timing::kAsynchronous);
}

Result cuMemsetD32Async(uint64_t destination, uint32_t value, uint64_t count, Handle stream) {
  return fill<frames::cuMemsetD32Async>(destination, value, count, stream, Timing::kAsynchronous);
}

Result cuMemsetD2D8Async(uint64_t destination, uint64_t pitch, uint8_t value, uint64_t width,
                         uint64_t height, Handle stream) {
  return fillRows(destination, pitch, value, width, height, stream, Timing::kAsynchronous);
}

Result cuMemsetD2D16Async(uint64_t destination, uint64_t pitch, uint16_t value, uint64_t width,
                          uint64_t height, Handle stream) {
  return fillRows(destination, pitch, value, width, height, stream, Timing::kAsynchronous);
}

Result cuMemsetD2D32Async(uint64_t destination, uint64_t pitch, uint32_t value, uint64_t width,
                          uint64_t height, Handle stream) {
  return fillRows(destination, pitch, value, width, height, stream, Timing::kAsynchronous);
}

}  // namespace yonder::api
