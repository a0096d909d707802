#include "memory/synchrony.h"

#include "session/legacy_streams.h"
#include "session/waits.h"

namespace yonder {
namespace {

bool isAnotherContexts(const DeviceRegion* region) {
  return region != nullptr && region->origin == DeviceRegion::Origin::kAllocated &&
         region->context != thisThread.context;
}

}  // namespace

bool makesCallWait(Session& session, const Place& place) {
  if (!place.isDevice) return true;
  if ((session.contexts[thisThread.context].flags & kContextSyncMemops) != 0) return true;
  const DeviceRegion* region = session.device.find(place.address);
  return isAnotherContexts(region) || (region != nullptr && region->syncMemops);
}

void awaitOtherContexts(Call& call, const Place& to, const Place& from) {
  Session& session = call.session;
  for (const Place* place : {&to, &from}) {
    const DeviceRegion* region = place->isDevice ? session.device.find(place->address) : nullptr;
    // The wait would break a capture.
    if (!isAnotherContexts(region) || !session.captures.empty()) continue;
    if (!session.contexts[region->context].active) continue;
    Stream& legacy = legacyStreamOf(call, region->context);
    if (legacy.isOrderedByClient()) orderWithLegacy(call, legacy);
    awaitStream(call, legacy);
  }
}

}  // namespace yonder
