// Decompression by the device's own engine.
#include "api/decompression.h"

#include "driver_api.h"
#include "session/waits.h"

namespace yonder::api {

Result cuMemBatchDecompressAsync(const Decompression* operations, uint64_t count, uint32_t flags,
                                 uint64_t* failed, Handle handle) {
  constexpr uint64_t kPerFrame = 4096;
  Call call(Needs::kInit);
  give(failed, SIZE_MAX);
  Stream& stream = call.submitTo(handle);
  if (!canDecompress(call.session)) refuse("by this device");
  require(operations != nullptr && count > 0 && flags == 0);
  DeviceMemory& device = call.session.device;
  for (uint64_t index = 0; index < count; index++) {
    const Decompression& each = operations[index];
    give(failed, index);
    require(device.holds(each.source, each.sourceBytes, kAccessRead) &&
            device.holds(each.destination, 1, kAccessReadWrite) &&
            device.holds(each.written, sizeof(uint32_t), kAccessReadWrite));
    if (call.session.host.findElsewhere(each.source, each.sourceBytes) != nullptr) {
      refuse("for a source that the host may write");
    }
  }
  give(failed, SIZE_MAX);
  for (uint64_t first = 0, id = stream.id; first < count; first += kPerFrame) {
    std::span batch(operations + first, std::min(kPerFrame, count - first));
    Reply reply =
        call.tryAwait(frames::yoDecompress{static_cast<uint32_t>(id), Bytes::ofAll(batch)});
    if (reply.result != CUDA_SUCCESS && reply.hasNext()) {
      if (uint64_t index = reply.next(); index != SIZE_MAX) give(failed, first + index);
    }
    check(reply.result);
  }
  blockIfAsked(call, stream);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
