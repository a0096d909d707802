#include "memory/host_mappings.h"

#include "memory/exposure.h"
#include "memory/physical.h"
#include "memory/pinning.h"

namespace yonder {
namespace {

void forgetPages(Session& session, uint64_t name, const DeviceRegion& mapping) {
  session.objects.at(mapping.owner).state<Physical>().openToHost = false;
  decommitPages(mapping.address, mapping.size);
  session.host.releaseAddresses(name, mapping.size);
}

}  // namespace

void openToHost(Call& call, DeviceRegion mapping, MemoryAccess access) {
  HostMemory& host = call.session.host;
  if (Pinned* known = host.find(mapping.address)) {
    known->flags = access;
    return;
  }
  auto& physical = call.session.objects.at(mapping.owner).state<Physical>();
  if (physical.mappings > 1) refuse("for the host's access to memory that is mapped twice");
  uint64_t name = host.takeAddresses(mapping.size);
  if (name == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  if (!commitPages(mapping.address, mapping.size)) {
    forgetPages(call.session, name, mapping);
    fail(CUDA_ERROR_OUT_OF_MEMORY);
  }
  physical.openToHost = true;

  Pinned pages;
  pages.origin = Pinned::Origin::kPhysical;
  pages.address = name;
  pages.host = pages.device = mapping.address;
  pages.size = mapping.size;
  pages.flags = access;
  pages.owner = kNoContext;
  pages.mapped = true;
  Pinned& pinned = host.add(std::move(pages));
  host.exposeUnwritten(pinned);
  // Its present contents come as patches, before the reply.
  Result result = call.tryAwait(frames::yoOpenMapping{name, mapping.size, mapping.address}).result;
  if (result == CUDA_SUCCESS) return;
  host.drop(pinned);
  forgetPages(call.session, name, mapping);
  fail(result);
}

void closeToHost(Call& call, DeviceRegion mapping) {
  Pinned* pinned = call.session.host.find(mapping.address);
  if (pinned == nullptr) return;
  uint64_t name = pinned->address;
  // The memory outlasts the mapping, and must have the host's last writes.
  exposeMapped(call, *pinned);
  detach(call, *pinned);
  call.session.host.remove(*pinned);
  // Awaited, so that no patch for the old pages can arrive once their name has been reused.
  Result result = call.tryAwait(frames::yoCloseMapping{name, mapping.size}).result;
  forgetPages(call.session, name, mapping);
  check(result);
}

MemoryAccess hostAccessAt(Session& session, uint64_t address) {
  const Pinned* pinned = session.host.find(address);
  return pinned == nullptr ? kAccessNone : static_cast<MemoryAccess>(pinned->flags);
}

}  // namespace yonder
