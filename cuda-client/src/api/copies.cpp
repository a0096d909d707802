// Copies and fills.
#include "driver_api.h"
#include "memory/exposure.h"
#include "memory/place.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

enum class Timing { kAsynchronous, kSynchronous };

// The sides that the call's name says are on the device.
enum DeviceSides { kAnySides = 0, kToDevice = 1, kFromDevice = 2 };

// Copies.java has the same two numbers.
constexpr uint64_t kInlineBytes = 64 << 10;
constexpr uint64_t kStagingBytes = 16 << 20;

template <class Step>
void inChunks(uint64_t size, Step step) {
  for (uint64_t offset = 0; offset < size; offset += kChunkBytes) {
    step(offset, std::min(kChunkBytes, size - offset));
  }
}

// When its staging buffers run out, the worker can do nothing but wait for them. That must not be
// behind work that another thread has yet to unblock, so such a copy starts on an idle stream.
void makeRoomToStage(Call& call, Stream& stream, uint64_t size) {
  if (size > kStagingBytes || call.session.callbacks.mayPrecede(stream.afterCallback)) {
    awaitStream(call, stream);
  }
}

void upload(Call& call, Stream& stream, uint64_t to, uint64_t from, uint64_t size) {
  if (size > kInlineBytes) {
    makeRoomToStage(call, stream, size);
  } else {
    call.session.device.noteUseOfGlobals(call, {pointerTo(from), size});
  }
  inChunks(size, [&](uint64_t offset, uint64_t length) {
    call.append(frames::yoUpload{to + offset, stream.id, {pointerTo(from + offset), length}});
  });
}

void download(Call& call, Stream& stream, uint64_t to, uint64_t from, uint64_t size) {
  Session& session = call.session;
  makeRoomToStage(call, stream, size);
  uint64_t first = session.link.nextSequence();
  uint64_t end = first + (size + kChunkBytes - 1) / kChunkBytes;
  try {
    inChunks(size, [&](uint64_t offset, uint64_t length) {
      session.host.expectDelivery(session.link.nextSequence(), to + offset, length);
      call.hold(frames::yoDownload{from + offset, length, stream.id});
    });
    awaitStream(call, stream);
  } catch (...) {
    // The buffer is the program's again.
    session.host.cancelDeliveries(first, end);
    throw;
  }
}

// The device reads a pinned source when the stream gets there. That is the same as reading it now,
// unless a callback or an earlier copy may still write it.
void uploadPinned(Call& call, Stream& stream, uint64_t to, uint64_t from, uint64_t size) {
  Session& session = call.session;
  bool mayChange =
      session.callbacks.mayPrecede(stream.afterCallback) || session.host.awaitsDelivery(from, size);
  inChunks(size, [&](uint64_t offset, uint64_t length) {
    if (mayChange) {
      call.append(frames::yoFetch{from + offset, length, stream.id});
    } else {
      call.append(frames::yoHostWrite{from + offset, {pointerTo(from + offset), length}});
    }
  });
  call.append(frames::cuMemcpyAsync{to, from, size, stream.id});
}

void downloadPinned(Call& call, Stream& stream, uint64_t to, uint64_t from, uint64_t size) {
  Session& session = call.session;
  call.append(frames::cuMemcpyAsync{to, from, size, stream.id});
  inChunks(size, [&](uint64_t offset, uint64_t length) {
    session.host.expectDelivery(session.link.nextSequence(), to + offset, length);
    call.append(frames::yoDeliver{to + offset, length, stream.id});
  });
}

void copyWithDevice(Call& call, Stream& stream, Place to, Place from, uint64_t size) {
  const Place& host = to.isDevice ? from : to;
  if (host.isDevice) {
    call.append(frames::cuMemcpyDtoDAsync_v2{to.address, from.address, size, stream.id});
  } else if (host.isPageable()) {
    if (stream.capture) refuse("with pageable memory while its stream is captured");
    (to.isDevice ? upload : download)(call, stream, to.address, from.address, size);
  } else if (stream.capture || host.pinned->shadow) {
    share(call, &stream, *host.pinned, host.address, size);
    call.append(frames::cuMemcpyAsync{to.address, from.address, size, stream.id});
  } else {
    (to.isDevice ? uploadPinned : downloadPinned)(call, stream, to.address, from.address, size);
  }
}

Result copy(uint64_t destination, uint64_t source, uint64_t size, Handle handle, int deviceSides,
            Timing timing) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (size == 0) return CUDA_SUCCESS;
  Place to = Place::of(call.session, destination, size);
  Place from = Place::of(call.session, source, size);
  require(!((deviceSides & kToDevice) != 0 && to.isPageable()));
  require(!((deviceSides & kFromDevice) != 0 && from.isPageable()));

  if (!to.isDevice && !from.isDevice) {
    if (stream.capture) refuse("from host to host while its stream is captured");
    awaitStream(call, stream);
    std::memmove(pointerTo(destination), pointerTo(source), size);
    return CUDA_SUCCESS;
  }
  bool waits = timing == Timing::kSynchronous && !(to.isDevice && from.isDevice);
  if (waits && stream.capture) fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  // A synchronous copy reads its source after the stream's callbacks, which may write it.
  if (waits && from.isPageable() && call.session.callbacks.mayPrecede(stream.afterCallback)) {
    awaitStream(call, stream);
  }
  copyWithDevice(call, stream, to, from, size);
  if (waits) awaitStream(call, stream);
  blockIfAsked(call, stream);
  return CUDA_SUCCESS;
}

template <class Frame, class Value>
Result fill(uint64_t destination, Value value, uint64_t count, Handle handle, Timing timing) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (count == 0) return CUDA_SUCCESS;
  require(count <= UINT64_MAX / sizeof value && destination % sizeof value == 0);
  Place place = Place::of(call.session, destination, count * sizeof value);
  require(!place.isPageable());
  if (place.pinned != nullptr)
    share(call, &stream, *place.pinned, destination, count * sizeof value);
  call.post(Frame{destination, value, count, stream.id});
  if (timing == Timing::kSynchronous && place.pinned != nullptr && !stream.capture) {
    awaitStream(call, stream);
  }
  blockIfAsked(call, stream);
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

Result cuMemsetD8_v2(uint64_t destination, uint8_t value, uint64_t count) {
  return fill<frames::cuMemsetD8Async>(destination, value, count, nullptr, Timing::kSynchronous);
}

Result cuMemsetD16_v2(uint64_t destination, uint16_t value, uint64_t count) {
  return fill<frames::cuMemsetD16Async>(destination, value, count, nullptr, Timing::kSynchronous);
}

Result cuMemsetD32_v2(uint64_t destination, uint32_t value, uint64_t count) {
  return fill<frames::cuMemsetD32Async>(destination, value, count, nullptr, Timing::kSynchronous);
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

}  // namespace yonder::api
