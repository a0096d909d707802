// Allocating and freeing device memory and pinned memory, and the virtual memory API.
#include <bit>

#include "driver_api.h"
#include "memory/exposure.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;

Pinned& pinnedAt(Call& call, const void* address) {
  Pinned* pinned = call.session.host.find(addressOf(address));
  require(pinned != nullptr && !pinned->freed);
  return *pinned;
}

}  // namespace

Result cuMemAlloc_v2(uint64_t* address, uint64_t size) {
  Call call(Needs::kContext);
  require(address != nullptr && size > 0);
  checkCaptureAllowsUnsafeCall(call.session);
  runDeferredFrees(call);
  *address = call.session.device.allocate(call, size);
  return CUDA_SUCCESS;
}

Result cuMemFree_v2(uint64_t address) {
  // Freeing null is how programs make the runtime start, which it does when told of no context.
  Call call(address == 0 ? Needs::kContext : Needs::kInit);
  if (address == 0) return CUDA_SUCCESS;
  DeviceRegion* region = call.session.device.find(address);
  require(region != nullptr && region->address == address && region->origin == Origin::kAllocated);
  checkCaptureAllowsUnsafeCall(call.session);
  DeviceRegion allocation = *region;
  call.session.device.remove(address, allocation.size);
  freeWhenIdle(call, [allocation](Call& later) { later.session.device.free(later, allocation); });
  return CUDA_SUCCESS;
}

Result cuMemAddressReserve(uint64_t* address, uint64_t size, uint64_t alignment, uint64_t hint,
                           uint64_t flags) {
  Call call(Needs::kInit);
  require(address != nullptr && flags == 0 && size > 0 && size % DeviceMemory::kGranuleBytes == 0);
  require(alignment == 0 || std::has_single_bit(alignment));
  *address = call.session.device.reserve(size, alignment, hint);
  return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

Result cuMemAddressFree(uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  require(call.session.device.unreserve(address, size));
  return CUDA_SUCCESS;
}

Result cuMemMap(uint64_t address, uint64_t size, uint64_t offset, Handle handle, uint64_t flags) {
  Call call(Needs::kInit);
  require(call.session.device.isReserved(address, size));
  call.await(frames::cuMemMap{address, size, offset, call.find(handle, Kind::kPhysical).id, flags});
  call.session.device.add({address, size, Origin::kMapped, call.session.newId()});
  return CUDA_SUCCESS;
}

Result cuMemUnmap(uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  require(call.session.device.isReserved(address, size));
  call.await(frames::cuMemUnmap{address, size});
  call.session.device.remove(address, size);
  return CUDA_SUCCESS;
}

Result cuMemSetAccess(uint64_t address, uint64_t size, const AccessDescription* descriptions,
                      uint64_t count) {
  constexpr uint64_t kMaxLocations = 1024;
  Call call(Needs::kInit);
  require(descriptions != nullptr && count > 0 && count <= kMaxLocations);
  require(call.session.device.isReserved(address, size));
  call.await(frames::yoSetAccess{address, size, {descriptions, count * sizeof *descriptions}});
  return CUDA_SUCCESS;
}

Result cuMemHostAlloc(void** address, uint64_t size, uint32_t flags) {
  constexpr uint32_t kDeviceMap = 2;
  constexpr uint32_t kAllFlags = 7;
  Call call(Needs::kContext);
  require(address != nullptr && flags <= kAllFlags);
  checkCaptureAllowsUnsafeCall(call.session);
  *address = nullptr;
  if (size == 0) return CUDA_SUCCESS;

  HostMemory& host = call.session.host;
  uint64_t start = host.allocate(size);
  if (start == 0) return CUDA_ERROR_OUT_OF_MEMORY;
  Result result = call.tryAwait(frames::yoPin{start, HostMemory::extent(size)}).result;
  if (result != CUDA_SUCCESS) host.deallocate(start, size);
  check(result);
  Pinned pinned;
  pinned.address = start;
  pinned.size = size;
  pinned.flags = flags | kDeviceMap;
  pinned.bufferId = call.session.newId();
  host.add(std::move(pinned));
  if ((flags & kDeviceMap) != 0) exposeMapped(call, *host.find(start));
  *address = pointerTo(start);
  return CUDA_SUCCESS;
}

Result cuMemAllocHost_v2(void** address, uint64_t size) { return cuMemHostAlloc(address, size, 0); }

Result cuMemFreeHost(void* address) {
  Call call(Needs::kInit);
  if (address == nullptr) return CUDA_SUCCESS;
  Pinned& pinned = pinnedAt(call, address);
  require(pinned.address == addressOf(address));
  checkCaptureAllowsUnsafeCall(call.session);
  pinned.freed = true;
  freeWhenIdle(call, [&pinned](Call& later) { unpin(later, pinned); });
  return CUDA_SUCCESS;
}

Result cuMemHostGetDevicePointer_v2(uint64_t* device, void* host, uint32_t flags) {
  Call call(Needs::kInit);
  require(device != nullptr && flags == 0);
  exposeMapped(call, pinnedAt(call, host));
  *device = addressOf(host);
  return CUDA_SUCCESS;
}

Result cuMemHostGetFlags(uint32_t* flags, void* host) {
  Call call(Needs::kInit);
  require(flags != nullptr);
  *flags = pinnedAt(call, host).flags;
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
