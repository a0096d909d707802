#include "memory/pool.h"

namespace yonder {

Stream* StreamPoint::liveStream(Session& session) const {
  Object* object = session.objects.find(session.objects.handleOf(stream));
  if (object == nullptr || object->kind != Kind::kStream) return nullptr;
  auto* live = static_cast<Stream*>(object);
  return live->uniqueId == uniqueId ? live : nullptr;
}

bool StreamPoint::isCoveredBy(Session& session, std::optional<uint32_t> waitedOn,
                              uint64_t waitMark) const {
  return mark <= waitMark && (!waitedOn || (*waitedOn == stream && liveStream(session) != nullptr));
}

bool Pool::mayGrowBy(uint64_t size) const {
  uint64_t limit = roundUp(properties.maxSize, kSlabBytes);
  return limit == 0 || (size <= limit && reservedBytes <= limit - size);
}

}  // namespace yonder
