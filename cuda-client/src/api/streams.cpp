// Streams, and what orders them: events and host functions.
#include "driver_api.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

constexpr uint32_t kExternal = 1;

template <class Value, class Read>
Result describeStream(Handle handle, Value* result, Read read) {
  Call call(Needs::kInit);
  require(result != nullptr);
  *result = read(call.session, call.findStream(handle));
  return CUDA_SUCCESS;
}

Result awaitStream(Handle handle, Patience patience) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  checkCaptureAllowsUnsafeCall(call.session);
  return awaitStream(call, stream, patience);
}

Result awaitEvent(Handle handle, Patience patience) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(handle);
  if (event.capture && event.capture->ended) return CUDA_ERROR_INVALID_VALUE;
  if (event.capture) invalidate(*event.capture, CUDA_ERROR_CAPTURED_EVENT);
  checkCaptureAllowsUnsafeCall(call.session);
  return awaitEvent(call, event, patience);
}

void comeAfterCallback(Session& session, Stream& stream, uint64_t callback) {
  stream.afterCallback = std::max(stream.afterCallback, callback);
  if (stream.isBlocking()) {
    session.blockingAfterCallback = std::max(session.blockingAfterCallback, callback);
  }
}

}  // namespace

Result cuStreamCreateWithPriority(Handle* stream, uint32_t flags, int32_t priority) {
  Call call(Needs::kContext);
  require(stream != nullptr && flags <= kStreamNonBlocking);
  if (priority != 0) {
    int32_t least = 0;
    int32_t greatest = 0;
    Reply range = call.ask(0, frames::cuCtxGetStreamPriorityRange{});
    range.read(0, &least);
    range.read(1, &greatest);
    priority = std::max(greatest, std::min(priority, least));
  }
  *stream = call.session.objects.handleOf(call.createStream(flags, priority).id);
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
    return found.isLegacy() ? session.contextId.load() : found.uniqueId;
  });
}

Result cuStreamGetCtx(Handle stream, Handle* context) {
  return describeStream(stream, context,
                        [](Session& session, Stream&) { return session.objects.contextHandle(); });
}

Result cuStreamGetDevice(Handle stream, int32_t* device) {
  return describeStream(stream, device, [](Session&, Stream&) { return 0; });
}

Result cuStreamQuery(Handle stream) { return awaitStream(stream, Patience::kQuery); }

Result cuStreamSynchronize(Handle stream) { return awaitStream(stream, Patience::kWait); }

Result cuStreamWaitEvent(Handle streamHandle, Handle eventHandle, uint32_t flags) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(eventHandle);
  Stream& stream = call.submitTo(streamHandle);
  require(flags <= kExternal);
  frames::cuStreamWaitEvent frame{stream.id, event.id, flags};
  if (!stream.capture && !event.capture && flags == 0) {
    comeAfterCallback(call.session, stream, event.afterCallback);
    call.post(frame);
    return CUDA_SUCCESS;
  }
  // The driver knows which joins a capture allows.
  std::shared_ptr<Capture> joined = flags == kExternal ? nullptr : event.capture;
  Result result = call.tryAwait(frame).result;
  if (result == CUDA_SUCCESS && joined && !joined->ended) stream.capture = joined;
  if (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_CAPTURED_EVENT) {
    if (stream.capture) stream.capture->invalidated = true;
    if (joined) joined->invalidated = true;
  }
  return result;
}

Result cuLaunchHostFunc(Handle handle, void* function, void* data) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  require(function != nullptr);
  auto callback = reinterpret_cast<Callbacks::Function>(function);
  Callbacks& callbacks = call.session.callbacks;
  uint64_t token =
      stream.capture ? callbacks.addToGraph(callback, data) : callbacks.addOnce(callback, data);
  if (!stream.capture) comeAfterCallback(call.session, stream, token);
  call.post(frames::yoCallback{token, stream.id});
  return CUDA_SUCCESS;
}

Result cuEventCreate(Handle* event, uint32_t flags) {
  constexpr uint32_t kInterprocess = 4;
  Call call(Needs::kContext);
  require(event != nullptr && flags < 2 * kInterprocess);
  if (flags >= kInterprocess) refuse("with CU_EVENT_INTERPROCESS");
  frames::cuEventCreate frame{0, flags};
  *event = call.createPosted(frame, frame.event, Kind::kEvent, 0);
  call.findEvent(*event).flags = flags;
  return CUDA_SUCCESS;
}

Result cuEventRecordWithFlags(Handle eventHandle, Handle streamHandle, uint32_t flags) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(eventHandle);
  Stream& stream = call.submitTo(streamHandle);
  require(flags <= kExternal);
  frames::yoRecordEvent frame{event.id, event.flags, stream.id, flags};
  if (flags == kExternal) {
    call.await(frame);
    event.recordedByGraph = true;
    event.capture = nullptr;
    return CUDA_SUCCESS;
  }
  call.append(frame);
  event.capture = stream.capture;
  event.afterCallback = stream.afterCallback;
  event.recordedAt = call.session.workMark;
  event.recordedOn = stream.id;
  event.recordedOnUniqueId = stream.uniqueId;
  return CUDA_SUCCESS;
}

Result cuEventRecord(Handle event, Handle stream) {
  return cuEventRecordWithFlags(event, stream, 0);
}

Result cuEventQuery(Handle event) { return awaitEvent(event, Patience::kQuery); }

Result cuEventSynchronize(Handle event) { return awaitEvent(event, Patience::kWait); }

}  // namespace yonder::api
