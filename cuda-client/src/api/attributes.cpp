#include "api/attributes.h"

namespace yonder {
namespace {

// The bytes of each attribute's value that the program sets.
size_t bytesOf(int32_t id) {
  constexpr int kBytes[] = {0, 28, 4, 4, 12, 4, 4, 16, 4, 2, 4, 12, 12, 4, 4, -1, 4};
  require(static_cast<size_t>(id) < std::size(kBytes) && kBytes[id] >= 0);
  return kBytes[id];
}

}  // namespace

LaunchAttribute cleanAttribute(Call& call, int32_t id, const void* value) {
  require(value != nullptr);
  LaunchAttribute clean{id, 0, {}};
  std::memcpy(clean.value, value, bytesOf(id));
  if (holdsEvent(id) && load<Handle>(value) != nullptr) {
    clean.value[0] = call.findEvent(load<Handle>(value)).id;
    clean.value[1] = 0;
  }
  return clean;
}

std::span<const LaunchAttribute> cleanAttributes(Call& call, const LaunchConfig& config) {
  require(config.attributeCount == 0 || config.attributes != nullptr);
  std::vector<LaunchAttribute>& clean = call.session.scratchAttributes;
  clean.clear();
  for (const LaunchAttribute& given : std::span(config.attributes, config.attributeCount)) {
    if (given.id != kAttributeIgnored) clean.push_back(cleanAttribute(call, given.id, given.value));
  }
  return clean;
}

void giveAttribute(const Reply& reply, int32_t id, void* value) {
  require(value != nullptr && !holdsEvent(id));
  readStructure(reply, 0, value, id == kAttributeDeviceUpdatable ? 16 : bytesOf(id));
}

void giveDeviceNode(const Reply& reply, const void* value) {
  readStructure(reply, 0, pointerTo(addressOf(value) + 8), 8);
}

}  // namespace yonder
