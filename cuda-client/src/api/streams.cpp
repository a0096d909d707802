// Streams, and their properties.
#include "api/streams.h"

#include "api/attributes.h"
#include "driver_api.h"
#include "session/captures.h"
#include "session/legacy_streams.h"
#include "session/waits.h"

namespace yonder {

int32_t clampPriority(Call& call, int32_t priority) {
  if (priority == 0) return 0;
  int32_t least = 0;
  int32_t greatest = 0;
  Reply range = call.ask(0, frames::cuCtxGetStreamPriorityRange{});
  range.read(0, &least);
  range.read(1, &greatest);
  return std::max(greatest, std::min(priority, least));
}

namespace api {
namespace {

template <class Value, class Read>
Result describeStream(Handle handle, Value* result, Read read) {
  Call call(Needs::kInit);
  require(result != nullptr);
  *result = read(call.session, call.findStream(handle));
  return CUDA_SUCCESS;
}

Result awaitStream(Handle handle, Patience patience) {
  Call call(Needs::kInit);
  Stream& stream = call.findStream(handle);
  // Waits and queries are no work, so they order client-ordered streams only where they must.
  bool queriesLegacy = stream.standsForLegacy && patience == Patience::kQuery;
  if (!stream.isOrderedByClient() || (stream.isLegacy() && !queriesLegacy)) {
    call.submitTo(handle);
  } else {
    checkCaptureAllowsWork(call.session, stream);
  }
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  checkCaptureAllowsUnsafeCall(call.session);
  if (queriesLegacy && queryBlockingStreams(call, stream) != CUDA_SUCCESS) {
    return CUDA_ERROR_NOT_READY;
  }
  return awaitStream(call, call.findStream(handle), patience);
}

}  // namespace

Result cuStreamCreateWithPriority(Handle* stream, uint32_t flags, int32_t priority) {
  Call call(Needs::kContext);
  require(stream != nullptr && flags <= kStreamNonBlocking);
  *stream =
      call.session.objects.handleOf(call.createStream(flags, clampPriority(call, priority)).id);
  return CUDA_SUCCESS;
}

Result cuStreamCreate(Handle* stream, uint32_t flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

Result cuStreamDestroy_v2(Handle handle) {
  Call call(Needs::kInit);
  auto& stream = static_cast<Stream&>(call.find(handle, Kind::kStream));
  uint32_t id = stream.id;
  if (stream.capture && stream.capture->origin == id) endCapture(call, stream, true);
  if (stream.isOrderedByClient()) bequeathOrder(call, stream);
  call.post(frames::cuStreamDestroy_v2{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Result cuStreamGetFlags(Handle stream, uint32_t* flags) {
  return describeStream(stream, flags, [](Session&, Stream& found) { return found.flags; });
}

Result cuStreamGetPriority(Handle stream, int32_t* priority) {
  return describeStream(stream, priority, [](Session&, Stream& found) { return found.priority; });
}

Result cuStreamGetId(Handle stream, uint64_t* id) {
  return describeStream(stream, id, [](Session& session, Stream& found) {
    return found.isLegacy() && found.green == 0 ? session.contexts[thisThread.context].id.load()
                                                : found.uniqueId;
  });
}

Result cuStreamGetCtx(Handle stream, Handle* context) {
  return describeStream(stream, context, [](Session& session, Stream& found) {
    return session.objects.contextHandle(found.green != 0 ? found.green : contextOf(found));
  });
}

Result cuStreamGetGreenCtx(Handle stream, Handle* green) {
  return describeStream(stream, green, [](Session& session, Stream& found) {
    return found.green != 0 ? session.objects.contextHandle(found.green) : nullptr;
  });
}

Result cuStreamGetCtx_v2(Handle stream, Handle* context, Handle* green) {
  if (green != nullptr) check(cuStreamGetGreenCtx(stream, green));
  if (green != nullptr && context == nullptr) return CUDA_SUCCESS;
  return describeStream(stream, context, [](Session& session, Stream& found) {
    return session.objects.contextHandle(contextOf(found));
  });
}

Result cuStreamGetDevice(Handle stream, int32_t* device) {
  return describeStream(stream, device, [](Session&, Stream&) { return 0; });
}

Result cuStreamQuery(Handle stream) { return awaitStream(stream, Patience::kQuery); }

Result cuStreamSynchronize(Handle stream) { return awaitStream(stream, Patience::kWait); }

Result cuStreamGetAttribute(Handle stream, int32_t attribute, void* value) {
  Call call(Needs::kInit);
  giveAttribute(call.await(frames::cuStreamGetAttribute{call.findStream(stream).id, attribute}),
                attribute, value);
  return CUDA_SUCCESS;
}

Result cuStreamSetAttribute(Handle handle, int32_t attribute, const void* value) {
  Call call(Needs::kInit);
  Stream& stream = call.findStream(handle);
  LaunchAttribute clean = cleanAttribute(call, attribute, value);
  frames::cuStreamSetAttribute frame{stream.id, attribute, Bytes::of(clean.value)};
  call.postIfAccepted(stream, frame, frame);
  if (attribute == kAttributePriority) stream.priority = clampPriority(call, load<int32_t>(value));
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
