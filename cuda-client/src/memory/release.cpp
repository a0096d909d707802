#include "memory/release.h"

#include "memory/borrowing.h"
#include "memory/pinning.h"
#include "memory/pools.h"
#include "memory/sharing.h"
#include "memory/variables.h"

namespace yonder {
namespace {

using Origin = DeviceRegion::Origin;

template <class Destroy>
void destroyAll(Call& call, Kind kind, uint32_t context) {
  for (uint32_t id : call.session.objects.idsOf(kind)) {
    if (call.session.objects.at(id).context != context) continue;
    call.append(Destroy{id});
    call.forget(id);
  }
}

}  // namespace

// Pools, physical memory and its mappings are the device's, and stay.
void releaseMemory(Call& call, uint32_t context) {
  Session& session = call.session;
  destroyAll<frames::cuTexRefDestroy>(call, Kind::kTexref, context);
  destroyAll<frames::yoDestroyTexture>(call, Kind::kTexture, context);
  destroyAll<frames::yoDestroySurface>(call, Kind::kSurface, context);
  destroyAll<frames::cuArrayDestroy>(call, Kind::kArray, context);
  destroyAll<frames::cuMipmappedArrayDestroy>(call, Kind::kMipmap, context);
  session.part<Sharing>().closeAll(call, context);
  session.device.freeAll(call, context);
  for (auto entry = session.host.all().begin(); entry != session.host.all().end();) {
    Pinned& pinned = (entry++)->second;
    bool endsWithContext =
        pinned.origin != Pinned::Origin::kVariable && pinned.origin != Pinned::Origin::kBorrowed;
    if (endsWithContext && pinned.owner == context && !pinned.freed) unpin(call, pinned);
  }
}

std::function<void(Call&)> retire(Call& call, uint64_t address) {
  Session& session = call.session;
  if (Pinned* pinned = session.host.find(address)) {
    require((pinned->origin == Pinned::Origin::kManaged || pinned->pool != 0) &&
            pinned->host == address && !pinned->freed);
    pinned->freed = true;
    if (pinned->pool == 0) return [pinned](Call& later) { unpin(later, *pinned); };
    return [pinned](Call& later) {
      later.session.part<Pools>().at(pinned->pool).freeNow(pinned->host, pinned->size);
    };
  }
  DeviceRegion* found = session.device.find(address);
  require(found != nullptr && found->address == address);
  DeviceRegion region = *found;
  if (region.origin == Origin::kImported && region.owner != 0) {
    return session.part<Sharing>().close(session, address);
  }
  require(region.origin == Origin::kAllocated || region.origin == Origin::kPooled);
  session.device.remove(address, region.size);
  if (region.origin == Origin::kAllocated) {
    return [region](Call& later) { later.session.device.free(later, region); };
  }
  session.part<Sharing>().withdraw(call, address);
  return [region](Call& later) {
    later.session.part<Pools>().at(region.owner).freeNow(region.address, region.size);
  };
}

void beforeForgetting(Call& call, const Object& object) {
  if (object.kind == Kind::kModule || object.kind == Kind::kLibrary) {
    call.session.device.removeGlobalsOf(object.id);
    forgetVariablesOf(call, object.id);
  }
}

void afterForgetting(Call& call, Kind kind) {
  if (kind == Kind::kGraph || kind == Kind::kExec) returnUnusedLoans(call);
}

}  // namespace yonder
