// Texture and surface objects. Kernels consume their values, so those are the driver's own.
#include "api/textures.h"

#include "driver_api.h"
#include "memory/exposure.h"
#include "memory/place.h"

namespace yonder {

ResourceDescription describeResource(Call& call, const ResourceDescription& given) {
  require(given.type >= ResourceDescription::kArray && given.type <= ResourceDescription::kPitched);
  ResourceDescription wire;
  std::memset(&wire, 0, sizeof wire);
  wire.type = given.type;
  wire.flags = given.flags;
  if (given.type <= ResourceDescription::kMipmap) {
    Kind kind = given.type == ResourceDescription::kArray ? Kind::kArray : Kind::kMipmap;
    wire.handle = pointerTo(call.find(given.handle, kind).id);
    return wire;
  }
  wire.memory = given.memory;
  if (given.type == ResourceDescription::kLinear) wire.memory.height = wire.memory.pitch = 0;
  // The driver lets the size run past the allocation.
  Place place = Place::of(call.session, given.memory.address, 1);
  require(!place.isPageable());
  if (place.pinned != nullptr) exposeMapped(call, *place.pinned);
  wire.memory.address = place.address;
  return wire;
}

namespace api {
namespace {

// The handle of each live object, by its kind and value.
struct Values {
  std::map<std::pair<Kind, uint64_t>, uint32_t> ids;
};

struct Described : ObjectState {
  void onForget(Call& call) override { call.session.part<Values>().ids.erase(key); }

  std::pair<Kind, uint64_t> key;
  ResourceDescription resource{};
  SamplerDescription sampler{};
  std::optional<ViewDescription> view;
};

template <class Frame>
Described& create(Call& call, Frame frame, Kind kind, const ResourceDescription& resource) {
  Reply reply;
  Handle handle = call.createAwaited(frame, frame.handle, kind, 0, &reply);
  auto& described = call.find(handle, kind).template state<Described>();
  described.key = {kind, reply.next()};
  described.resource = resource;
  call.session.part<Values>().ids[described.key] = frame.handle;
  return described;
}

Object& findByValue(Call& call, Kind kind, uint64_t value) {
  const auto& ids = call.session.part<Values>().ids;
  auto entry = ids.find({kind, value});
  require(entry != ids.end());
  return call.session.objects.at(entry->second);
}

template <class Frame>
Result destroy(Kind kind, uint64_t value) {
  Call call(Needs::kContext);
  // The driver ignores a value that it does not know.
  if (!call.session.part<Values>().ids.contains({kind, value})) return CUDA_SUCCESS;
  uint32_t id = findByValue(call, kind, value).id;
  call.append(Frame{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Described describe(Kind kind, uint64_t value, const void* result) {
  Call call(Needs::kContext);
  require(result != nullptr);
  return findByValue(call, kind, value).state<Described>();
}

}  // namespace

Result cuTexObjectCreate(uint64_t* value, const ResourceDescription* resource,
                         const SamplerDescription* sampler, const ViewDescription* view) {
  Call call(Needs::kContext);
  require(value != nullptr && resource != nullptr && sampler != nullptr);
  ResourceDescription wire = describeResource(call, *resource);
  Described& texture = create(call,
                              frames::yoCreateTexture{0, Bytes::of(wire), Bytes::of(*sampler),
                                                      view != nullptr ? Bytes::of(*view) : Bytes{}},
                              Kind::kTexture, *resource);
  texture.sampler = *sampler;
  if (view != nullptr) texture.view = *view;
  *value = texture.key.second;
  return CUDA_SUCCESS;
}

Result cuTexObjectDestroy(uint64_t value) {
  return destroy<frames::yoDestroyTexture>(Kind::kTexture, value);
}

Result cuTexObjectGetResourceDesc(ResourceDescription* resource, uint64_t value) {
  *resource = describe(Kind::kTexture, value, resource).resource;
  return CUDA_SUCCESS;
}

Result cuTexObjectGetTextureDesc(SamplerDescription* sampler, uint64_t value) {
  *sampler = describe(Kind::kTexture, value, sampler).sampler;
  return CUDA_SUCCESS;
}

Result cuTexObjectGetResourceViewDesc(ViewDescription* view, uint64_t value) {
  std::optional<ViewDescription> given = describe(Kind::kTexture, value, view).view;
  if (!given) return CUDA_ERROR_INVALID_VALUE;
  *view = *given;
  return CUDA_SUCCESS;
}

Result cuSurfObjectCreate(uint64_t* value, const ResourceDescription* resource) {
  Call call(Needs::kContext);
  require(value != nullptr && resource != nullptr && resource->type == ResourceDescription::kArray);
  ResourceDescription wire = describeResource(call, *resource);
  *value = create(call, frames::yoCreateSurface{0, Bytes::of(wire)}, Kind::kSurface, *resource)
               .key.second;
  return CUDA_SUCCESS;
}

Result cuSurfObjectDestroy(uint64_t value) {
  return destroy<frames::yoDestroySurface>(Kind::kSurface, value);
}

Result cuSurfObjectGetResourceDesc(ResourceDescription* resource, uint64_t value) {
  *resource = describe(Kind::kSurface, value, resource).resource;
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
