// Arrays and mipmapped arrays. Their levels and descriptions are generated calls.
#include "api/array_state.h"
#include "driver_api.h"
#include "memory/boxes.h"
#include "memory/pools.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

// Without the padding, which would make equal calls differ in the journal.
ArrayDescription checked(const void* given) {
  require(given != nullptr);
  ArrayDescription description;
  std::memset(&description, 0, sizeof description);
  std::memcpy(&description, given, offsetof(ArrayDescription, flags) + sizeof description.flags);
  return description;
}

template <class Frame>
Result create(Handle* handle, Frame frame, uint32_t Frame::* id, Kind kind, uint32_t flags) {
  Call call(Needs::kContext);
  require(handle != nullptr);
  checkCaptureAllowsUnsafeCall(call.session);
  runDeferredFrees(call);
  try {
    *handle = call.createAwaited(frame, frame.*id, kind, 0);
  } catch (const Failure& failure) {
    if (failure.result != CUDA_ERROR_OUT_OF_MEMORY || !call.session.part<Pools>().reclaim(call))
      throw;
    *handle = call.createAwaited(frame, frame.*id, kind, 0);
  }
  call.find(*handle, kind).state<ArrayState>().flags = flags;
  return CUDA_SUCCESS;
}

// The driver waits for the device here, which the worker's thread must not.
template <class Frame>
Result destroy(Handle handle, Kind kind) {
  Call call(Needs::kInit);
  Object& object = call.find(handle, kind);
  // A level or a plane ends with the whole.
  if (object.owner != 0) return CUDA_SUCCESS;
  checkCaptureAllowsUnsafeCall(call.session);
  if (std::exchange(object.state<ArrayState>().destroyed, true)) return CUDA_ERROR_INVALID_HANDLE;
  freeWhenIdle(call, [id = object.id](Call& later) {
    later.append(Frame{id});
    later.forget(id);
  });
  return CUDA_SUCCESS;
}

}  // namespace

Result cuArray3DCreate_v2(Handle* array, const void* given) {
  ArrayDescription description = checked(given);
  return create(array, frames::cuArray3DCreate_v2{0, Bytes::of(description)},
                &frames::cuArray3DCreate_v2::array, Kind::kArray, description.flags);
}

Result cuArrayCreate_v2(Handle* array, const void* given) {
  require(given != nullptr);
  auto flat = load<FlatDescription>(given);
  ArrayDescription description{flat.width, flat.height, 0, flat.format, flat.channels, 0};
  return cuArray3DCreate_v2(array, &description);
}

Result cuArrayGetDescriptor_v2(void* result, Handle array) {
  Call call(Needs::kInit);
  require(result != nullptr);
  ArrayDescription description = describeArray(call, array);
  require(description.depth == 0);
  FlatDescription flat{description.width, description.height, description.format,
                       description.channels};
  std::memcpy(result, &flat, sizeof flat);
  return CUDA_SUCCESS;
}

Result cuArrayDestroy(Handle array) { return destroy<frames::cuArrayDestroy>(array, Kind::kArray); }

Result cuMipmappedArrayCreate(Handle* mipmap, const void* given, uint32_t levels) {
  ArrayDescription description = checked(given);
  return create(mipmap, frames::cuMipmappedArrayCreate{0, Bytes::of(description), levels},
                &frames::cuMipmappedArrayCreate::mipmap, Kind::kMipmap, description.flags);
}

Result cuMipmappedArrayDestroy(Handle mipmap) {
  return destroy<frames::cuMipmappedArrayDestroy>(mipmap, Kind::kMipmap);
}

}  // namespace yonder::api
