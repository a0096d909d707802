// Allocating and freeing device memory.
#include "api/graph_memory.h"
#include "driver_api.h"
#include "memory/release.h"
#include "memory/sharing.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {

Result cuMemAlloc_v2(uint64_t* address, uint64_t size) {
  Call call(Needs::kContext);
  require(address != nullptr && size > 0);
  checkCaptureAllowsUnsafeCall(call.session);
  runDeferredFrees(call);
  call.session.part<Sharing>().reapDescriptors(call);
  *address = call.session.device.allocate(call, size);
  return CUDA_SUCCESS;
}

Result cuMemAllocPitch_v2(uint64_t* address, uint64_t* pitch, uint64_t width, uint64_t height,
                          uint32_t elementBytes) {
  constexpr uint64_t kRowAlignment = 512;
  requireContext(Session::get());
  require(pitch != nullptr && width > 0 && height > 0);
  require(elementBytes == 4 || elementBytes == 8 || elementBytes == 16);
  if (width > AddressRange::kDeviceBytes / height) return CUDA_ERROR_OUT_OF_MEMORY;
  check(cuMemAlloc_v2(address, roundUp(width, kRowAlignment) * height));
  *pitch = roundUp(width, kRowAlignment);
  return CUDA_SUCCESS;
}

Result cuMemFree_v2(uint64_t address) {
  // Freeing null is how programs make the runtime start, which it does when told of no context.
  Call call(address == 0 ? Needs::kContext : Needs::kInit);
  if (address == 0) return CUDA_SUCCESS;
  require(call.session.device.find(address) != nullptr ||
          call.session.host.find(address) != nullptr);
  checkCaptureAllowsUnsafeCall(call.session);
  if (freeGraphAllocation(call, address)) return CUDA_SUCCESS;
  if (auto free = retire(call, address)) freeWhenIdle(call, std::move(free));
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
