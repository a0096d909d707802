// Pinned and registered host memory.
#include <sys/mman.h>

#include "driver_api.h"
#include "memory/exposure.h"
#include "memory/pinning.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = Pinned::Origin;

Pinned& pinnedAt(Call& call, const void* address) {
  Pinned* pinned = call.session.host.find(addressOf(address));
  require(pinned != nullptr && !pinned->freed);
  return *pinned;
}

bool isMapped(uint64_t address, uint64_t size) {
  uint64_t page = address & -kPageBytes;
  return msync(pointerTo(page), address + size - page, MS_ASYNC) == 0;
}

void requireUnregistered(Session& session, uint64_t address, uint64_t size) {
  Pinned* known = session.host.findElsewhere(address, size);
  if (known == nullptr) return;
  fail(known->origin == Origin::kRegistered ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                            : CUDA_ERROR_INVALID_VALUE);
}

}  // namespace

Result cuMemHostAlloc(void** address, uint64_t size, uint32_t flags) {
  constexpr uint32_t kAllFlags = 7;
  Call call(Needs::kContext);
  require(address != nullptr && flags <= kAllFlags);
  checkCaptureAllowsUnsafeCall(call.session);
  *address = nullptr;
  if (size == 0) return CUDA_SUCCESS;
  runDeferredFrees(call);
  Pinned& pinned = pinNew(call, Origin::kAllocated, size);
  pinned.flags = flags;
  if ((flags & Pinned::kDeviceMap) != 0 || exposesAllPinned()) exposeNew(call, pinned);
  *address = pointerTo(pinned.host);
  return CUDA_SUCCESS;
}

Result cuMemAllocHost_v2(void** address, uint64_t size) { return cuMemHostAlloc(address, size, 0); }

Result cuMemFreeHost(void* address) {
  Call call(Needs::kInit);
  if (address == nullptr) return CUDA_SUCCESS;
  Pinned& pinned = pinnedAt(call, address);
  require(pinned.origin == Origin::kAllocated && pinned.host == addressOf(address) &&
          pinned.pool == 0);
  checkCaptureAllowsUnsafeCall(call.session);
  pinned.freed = true;
  freeWhenIdle(call, [&pinned](Call& later) { unpin(later, pinned); });
  return CUDA_SUCCESS;
}

Result cuMemHostRegister_v2(void* pointer, uint64_t size, uint32_t flags) {
  constexpr uint32_t kAllFlags = 15;
  Call call(Needs::kContext);
  Session& session = call.session;
  uint64_t address = addressOf(pointer);
  require(address != 0 && size > 0 && address + size > address && flags <= kAllFlags);
  if ((flags & Pinned::kIoMemory) != 0) refuse("for another device's memory");
  checkCaptureAllowsUnsafeCall(session);
  require(!session.range.isDevice(address) && !session.range.isHost(address));
  require(isMapped(address, size));
  requireUnregistered(session, address, size);
  Pinned& pinned = pinExisting(call, Origin::kRegistered, address, size);
  pinned.flags = flags;
  return CUDA_SUCCESS;
}

Result cuMemHostUnregister(void* address) {
  Call call(Needs::kInit);
  require(address != nullptr);
  Pinned* pinned = call.session.host.find(addressOf(address));
  if (pinned == nullptr || pinned->freed) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  require(pinned->origin == Origin::kRegistered && pinned->host == addressOf(address));
  checkCaptureAllowsUnsafeCall(call.session);
  pinned->freed = true;
  // The program may free the memory next, so what is still on its way must arrive now or never.
  try {
    if (call.session.captures.empty()) awaitContext(call);
  } catch (...) {
    detach(call, *pinned);
    throw;
  }
  detach(call, *pinned);
  freeWhenIdle(call, [pinned](Call& later) { unpin(later, *pinned); });
  return CUDA_SUCCESS;
}

Result cuMemHostGetDevicePointer_v2(uint64_t* device, void* host, uint32_t flags) {
  Call call(Needs::kInit);
  require(device != nullptr && flags == 0);
  Pinned& pinned = pinnedAt(call, host);
  require(!pinned.isManaged());
  exposeMapped(call, pinned);
  *device = pinned.device + pinned.offsetOf(addressOf(host));
  return CUDA_SUCCESS;
}

Result cuMemHostGetFlags(uint32_t* flags, void* host) {
  Call call(Needs::kInit);
  require(flags != nullptr);
  const Pinned& pinned = pinnedAt(call, host);
  require(pinned.origin != Origin::kPhysical);
  *flags = pinned.flags | Pinned::kDeviceMap;
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
