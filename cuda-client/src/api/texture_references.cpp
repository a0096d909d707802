// Texture and surface references. Their settings are the driver's to check and to keep. Each
// travels in a frame that replaces the last of its kind, so that a checkpoint keeps only those.
#include "api/textures.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

// TextureReferences.java has the same numbers.
enum Setting : int32_t {
  kFirstAddressMode,
  kFormat = 3,
  kFilter,
  kMipmapFilter,
  kLevelBias,
  kLevelClamp,
  kAnisotropy,
  kBorderColor,
  kFlags
};

using Words = std::array<uint32_t, 4>;

// What the reference is bound to, as the program named it.
struct Binding : ObjectState {
  Handle array = nullptr;
  Handle mipmap = nullptr;
  uint64_t address = 0;
};

uint32_t bitsOf(float value) { return load<uint32_t>(&value); }

template <class... Values>
Result set(Handle handle, int32_t setting, Values... values) {
  Call call(Needs::kInit);
  Object& reference = call.find(handle, Kind::kTexref);
  Words words{static_cast<uint32_t>(values)...};
  frames::yoSetTextureReference frame{reference.id, setting, Bytes::of(words)};
  call.postIfAccepted(reference, frame, frame);
  return CUDA_SUCCESS;
}

Words ask(Call& call, Handle handle, int32_t setting) {
  Words words{};
  frames::yoGetTextureReference frame{call.find(handle, Kind::kTexref).id, setting};
  readStructure(call.await(frame), 0, words.data(), sizeof words);
  return words;
}

// Of two or more results, any but one may be null.
Result get(Handle handle, int32_t setting, std::initializer_list<void*> results) {
  Call call(Needs::kInit);
  require(std::ranges::any_of(results, [](void* result) { return result != nullptr; }));
  Words words = ask(call, handle, setting);
  const uint32_t* word = words.data();
  for (void* result : results) {
    if (result != nullptr) std::memcpy(result, word, sizeof *word);
    word++;
  }
  return CUDA_SUCCESS;
}

int32_t addressMode(int32_t dimension) {
  require(dimension >= 0 && dimension < kFormat);
  return kFirstAddressMode + dimension;
}

// Returns the offset that fetches must add. Linear memory at 0 unbinds.
uint64_t bind(Call& call, Handle handle, const ResourceDescription& given) {
  uint32_t id = call.find(handle, Kind::kTexref).id;
  bool unbinds = given.type == ResourceDescription::kLinear && given.memory.address == 0;
  ResourceDescription wire = unbinds ? given : describeResource(call, given);
  uint64_t offset = call.await(frames::yoBindTextureReference{id, Bytes::of(wire)}).next();
  auto& binding = call.find(handle, Kind::kTexref).state<Binding>();
  binding.array = given.type == ResourceDescription::kArray ? given.handle : nullptr;
  binding.mipmap = given.type == ResourceDescription::kMipmap ? given.handle : nullptr;
  binding.address = given.type >= ResourceDescription::kLinear ? given.memory.address - offset : 0;
  return offset;
}

ResourceDescription resourceOf(ResourceDescription::Type type) {
  ResourceDescription resource;
  std::memset(&resource, 0, sizeof resource);
  resource.type = type;
  return resource;
}

Result bindArray(Handle handle, ResourceDescription::Type type, Handle array, uint32_t flags) {
  Call call(Needs::kInit);
  ResourceDescription resource = resourceOf(type);
  resource.handle = array;
  resource.flags = flags;
  bind(call, handle, resource);
  return CUDA_SUCCESS;
}

template <class Value>
Result giveBinding(Value* result, Handle handle, Kind kind, Value Binding::* field) {
  Call call(Needs::kInit);
  Value bound = call.find(handle, kind).state<Binding>().*field;
  require(result != nullptr && bound != Value{});
  *result = bound;
  return CUDA_SUCCESS;
}

}  // namespace

Result cuTexRefDestroy(Handle handle) {
  Call call(Needs::kInit);
  Object& reference = call.find(handle, Kind::kTexref);
  // A module's ends with the module.
  require(reference.owner == 0);
  uint32_t id = reference.id;
  call.append(frames::cuTexRefDestroy{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Result cuTexRefSetArray(Handle reference, Handle array, uint32_t flags) {
  return bindArray(reference, ResourceDescription::kArray, array, flags);
}

Result cuTexRefSetMipmappedArray(Handle reference, Handle mipmap, uint32_t flags) {
  return bindArray(reference, ResourceDescription::kMipmap, mipmap, flags);
}

Result cuTexRefSetAddress_v2(uint64_t* offset, Handle reference, uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  // The format may be that of an earlier binding, whose frame this one replaces.
  Words format = ask(call, reference, kFormat);
  ResourceDescription resource = resourceOf(ResourceDescription::kLinear);
  resource.memory = {address, format[0], format[1], size, 0, 0};
  uint64_t given = bind(call, reference, resource);
  require(offset != nullptr || given == 0);
  give(offset, given);
  return CUDA_SUCCESS;
}

Result cuTexRefSetAddress2D_v3(Handle reference, const FlatDescription* rows, uint64_t address,
                               uint64_t pitch) {
  Call call(Needs::kInit);
  require(rows != nullptr);
  ResourceDescription resource = resourceOf(ResourceDescription::kPitched);
  resource.memory = {address, rows->format, rows->channels, rows->width, rows->height, pitch};
  bind(call, reference, resource);
  return CUDA_SUCCESS;
}

Result cuTexRefGetArray(Handle* array, Handle reference) {
  return giveBinding(array, reference, Kind::kTexref, &Binding::array);
}

Result cuTexRefGetMipmappedArray(Handle* mipmap, Handle reference) {
  return giveBinding(mipmap, reference, Kind::kTexref, &Binding::mipmap);
}

Result cuTexRefGetAddress_v2(uint64_t* address, Handle reference) {
  return giveBinding(address, reference, Kind::kTexref, &Binding::address);
}

Result cuTexRefSetAddressMode(Handle reference, int32_t dimension, int32_t mode) {
  return set(reference, addressMode(dimension), mode);
}

Result cuTexRefGetAddressMode(int32_t* mode, Handle reference, int32_t dimension) {
  return get(reference, addressMode(dimension), {mode});
}

Result cuTexRefSetFormat(Handle reference, int32_t format, int32_t channels) {
  return set(reference, kFormat, format, channels);
}

Result cuTexRefGetFormat(int32_t* format, int32_t* channels, Handle reference) {
  return get(reference, kFormat, {format, channels});
}

Result cuTexRefSetFilterMode(Handle reference, int32_t mode) {
  return set(reference, kFilter, mode);
}

Result cuTexRefGetFilterMode(int32_t* mode, Handle reference) {
  return get(reference, kFilter, {mode});
}

Result cuTexRefSetMipmapFilterMode(Handle reference, int32_t mode) {
  return set(reference, kMipmapFilter, mode);
}

Result cuTexRefGetMipmapFilterMode(int32_t* mode, Handle reference) {
  return get(reference, kMipmapFilter, {mode});
}

Result cuTexRefSetMipmapLevelBias(Handle reference, float bias) {
  return set(reference, kLevelBias, bitsOf(bias));
}

Result cuTexRefGetMipmapLevelBias(float* bias, Handle reference) {
  return get(reference, kLevelBias, {bias});
}

Result cuTexRefSetMipmapLevelClamp(Handle reference, float lowest, float highest) {
  return set(reference, kLevelClamp, bitsOf(lowest), bitsOf(highest));
}

Result cuTexRefGetMipmapLevelClamp(float* lowest, float* highest, Handle reference) {
  return get(reference, kLevelClamp, {lowest, highest});
}

Result cuTexRefSetMaxAnisotropy(Handle reference, uint32_t ratio) {
  return set(reference, kAnisotropy, ratio);
}

Result cuTexRefGetMaxAnisotropy(int32_t* ratio, Handle reference) {
  return get(reference, kAnisotropy, {ratio});
}

Result cuTexRefSetBorderColor(Handle reference, const float* color) {
  require(color != nullptr);
  auto words = load<Words>(color);
  return set(reference, kBorderColor, words[0], words[1], words[2], words[3]);
}

Result cuTexRefGetBorderColor(float* color, Handle reference) {
  require(color != nullptr);
  return get(reference, kBorderColor, {color, color + 1, color + 2, color + 3});
}

Result cuTexRefSetFlags(Handle reference, uint32_t flags) { return set(reference, kFlags, flags); }

Result cuTexRefGetFlags(uint32_t* flags, Handle reference) {
  return get(reference, kFlags, {flags});
}

Result cuSurfRefSetArray(Handle reference, Handle array, uint32_t flags) {
  Call call(Needs::kInit);
  call.await(frames::yoBindSurfaceReference{call.find(reference, Kind::kSurfref).id,
                                            call.find(array, Kind::kArray).id, flags});
  call.find(reference, Kind::kSurfref).state<Binding>().array = array;
  return CUDA_SUCCESS;
}

Result cuSurfRefGetArray(Handle* array, Handle reference) {
  return giveBinding(array, reference, Kind::kSurfref, &Binding::array);
}

}  // namespace yonder::api
