#include "memory/pinning.h"

#include "gateway/settings.h"
#include "memory/exposure.h"
#include "memory/shared_pages.h"

namespace yonder {
namespace {

uint64_t extentOf(uint64_t address, uint64_t size) {
  return roundUp(address % kPageBytes + size, kPageBytes);
}

// The worker goes first with a file, since it may still have to clear what was there before.
Result pinShared(Call& call, const SharedFile& file, uint64_t start, uint64_t extent) {
  Result result = call.tryAwait(frames::yoPinShared{start, extent}).result;
  if (result != CUDA_SUCCESS) return result;
  uint64_t offset = start - call.session.range.hostBase();
  if (file.map(pointerTo(start), offset, extent) != nullptr) return CUDA_SUCCESS;
  call.append(frames::yoUnpin{start});
  return CUDA_ERROR_OUT_OF_MEMORY;
}

Result pinMirrored(Call& call, bool isNew, uint64_t start, uint64_t extent) {
  if (isNew && !commitPages(start, extent)) return CUDA_ERROR_OUT_OF_MEMORY;
  return call.tryAwait(frames::yoPin{start, extent}).result;
}

// With a host address of 0, the memory is new.
Pinned& pin(Call& call, Pinned::Origin origin, uint64_t host, uint64_t size) {
  HostMemory& memory = call.session.host;
  const SharedFile* file = host == 0 ? sharedPages(call) : nullptr;
  uint64_t extent = extentOf(host, size);
  uint64_t start = size <= AddressRange::kHostBytes ? memory.takeAddresses(extent) : 0;
  if (start == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  Result result = file != nullptr ? pinShared(call, *file, start, extent)
                                  : pinMirrored(call, host == 0, start, extent);
  if (result != CUDA_SUCCESS) {
    decommitPages(start, extent);
    memory.releaseAddresses(start, extent);
    fail(result);
  }
  Pinned pinned;
  pinned.origin = origin;
  pinned.address = pinned.device = start + host % kPageBytes;
  pinned.host = host != 0 ? host : start;
  pinned.size = size;
  pinned.shared = file != nullptr;
  pinned.bufferId = call.session.newId();
  pinned.owner = thisThread.context;
  return memory.add(std::move(pinned));
}

}  // namespace

Pinned& pinNew(Call& call, Pinned::Origin origin, uint64_t size) {
  return pin(call, origin, 0, size);
}

Pinned& pinExisting(Call& call, Pinned::Origin origin, uint64_t host, uint64_t size) {
  return pin(call, origin, host, size);
}

void exposeNew(Call& call, Pinned& pinned) {
  pinned.mapped = true;
  if (pinned.shared) return;
  call.session.host.exposeUnwritten(pinned);
  call.append(frames::yoExpose{pinned.address});
}

bool exposesAllPinned() {
  static const bool kWanted = isOn("YONDER_EXPOSE_PINNED");
  return kWanted;
}

void detach(Call& call, Pinned& pinned) {
  if (pinned.shadow) conceal(call, pinned);
  call.session.host.detach(pinned);
}

void unpin(Call& call, Pinned& pinned) {
  uint64_t start = pinned.address & -kPageBytes;
  uint64_t extent = extentOf(pinned.address, pinned.size);
  detach(call, pinned);
  call.append(frames::yoUnpin{start});
  call.session.host.remove(pinned);
  decommitPages(start, extent);
  call.session.host.releaseAddresses(start, extent);
}

}  // namespace yonder
