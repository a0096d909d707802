// Sparse arrays and those with deferred mapping, which get their memory from tile pools. A pool's
// handle lives for as long as an array may use it, so that a checkpoint finds its contents.
#include "api/array_state.h"
#include "driver_api.h"
#include "memory/physical.h"
#include "session/captures.h"

namespace yonder {
namespace {

using Region = ArrayState::Region;

Region regionOf(const ArrayState& array, const ArrayMapping& given) {
  if ((array.flags & kArrayDeferred) != 0) return {};
  if (given.part == ArrayMapping::kTail) {
    const auto& tail = given.tail;
    return {ArrayMapping::kTail, 0, tail.layer, tail.offset, 0, 0, tail.offset + tail.size, 1, 1};
  }
  require(given.part == ArrayMapping::kLevel);
  Region region{ArrayMapping::kLevel, given.level.level, given.level.layer};
  for (size_t axis = 0; axis < 3; axis++) {
    region[3 + axis] = given.level.origin[axis];
    region[6 + axis] = region[3 + axis] + given.level.extent[axis];
  }
  return region;
}

bool covers(const Region& outer, const Region& inner) {
  for (size_t index = 0; index < 3; index++) {
    if (outer[index] != inner[index] || outer[3 + index] > inner[3 + index] ||
        outer[6 + index] < inner[6 + index]) {
      return false;
    }
  }
  return true;
}

Object& arrayOf(Call& call, const ArrayMapping& given) {
  require(given.type == ResourceDescription::kArray || given.type == ResourceDescription::kMipmap);
  Object& array = call.find(
      given.array, given.type == ResourceDescription::kArray ? Kind::kArray : Kind::kMipmap);
  require((array.state<ArrayState>().flags & (kArraySparse | kArrayDeferred)) != 0);
  return array;
}

uint32_t poolOf(Call& call, const ArrayMapping& given) {
  if (given.operation == ArrayMapping::kMap) return findPhysical(call, given.physical).id;
  require(given.operation == ArrayMapping::kUnmap && given.physical == nullptr);
  return 0;
}

void apply(Call& call, Handle streamHandle, const ArrayMapping& given) {
  uint32_t stream = call.findStream(streamHandle).id;
  Object& array = arrayOf(call, given);
  auto& state = array.state<ArrayState>();
  uint32_t pool = poolOf(call, given);
  Region region = regionOf(state, given);
  ArrayState::Mapping unused{static_cast<int32_t>(state.mappings.size())};
  int32_t number = state.mappings.try_emplace(region, unused).first->second.number;

  ArrayMapping wire = given;
  wire.array = nullptr;
  wire.physical = pointerTo(pool);
  if (pool != 0) call.session.objects.at(pool).state<Physical>().mappings++;
  Reply reply = array.kind == Kind::kArray
                    ? call.tryAwait(frames::yoMapArray{array.id, number, stream, Bytes::of(wire)})
                    : call.tryAwait(frames::yoMapMipmap{array.id, number, stream, Bytes::of(wire)});
  if (reply.result != CUDA_SUCCESS && pool != 0) dropMapping(call, pool);
  check(reply.result);

  auto& mappings = arrayOf(call, given).state<ArrayState>().mappings;
  for (auto& [other, mapping] : mappings) {
    if (mapping.physical != 0 && covers(region, other)) {
      dropMapping(call, std::exchange(mapping.physical, 0));
    }
  }
  mappings.at(region).physical = pool;
}

}  // namespace

void ArrayState::onForget(Call& call) {
  for (const auto& [region, mapping] : std::exchange(mappings, {})) {
    if (mapping.physical != 0) dropMapping(call, mapping.physical);
  }
}

namespace api {

Result cuMemMapArrayAsync(const ArrayMapping* mappings, uint32_t count, Handle handle) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  require(mappings != nullptr && count > 0);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  for (const ArrayMapping& given : std::span(mappings, count)) {
    regionOf(arrayOf(call, given).state<ArrayState>(), given);
    poolOf(call, given);
  }
  for (const ArrayMapping& given : std::span(mappings, count)) apply(call, handle, given);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
