#include "memory/physical.h"

#include "memory/sharing.h"

namespace yonder {

Object& findPhysical(Call& call, Handle handle) {
  Object& object = call.find(handle, Kind::kPhysical);
  require(object.state<Physical>().references > 0);
  return object;
}

void releaseIfUnused(Call& call, Object& object) {
  const auto& physical = object.state<Physical>();
  if (physical.references > 0 || physical.mappings > 0) return;
  call.append(frames::cuMemRelease{object.id});
  call.forget(object.id);
  call.session.part<Sharing>().reapDescriptors(call);
}

void dropMapping(Call& call, uint32_t physical) {
  Object& object = call.session.objects.at(physical);
  object.state<Physical>().mappings--;
  releaseIfUnused(call, object);
}

}  // namespace yonder
