// Events, and the streams and contexts that wait for them.
#include "api/graph_state.h"
#include "api/host_functions.h"
#include "driver_api.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

constexpr uint32_t kExternal = 1;
constexpr uint32_t kDisableTiming = 2;
constexpr uint32_t kInterprocess = 4;

// Among an event's flags in a frame: a graph holds the driver's event, so no other may replace it.
constexpr uint32_t kHeld = 1U << 31;

bool isShared(const Event& event) { return (event.flags & kInterprocess) != 0; }

// The worker has one context, which stands for any of the program's.
Event& eventForContext(Call& call, Handle context, Handle event) {
  activeContextNumber(call.session, context);
  for (const auto& capture : call.session.captures) capture->invalidated = true;
  if (!call.session.captures.empty()) fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return call.findEvent(event);
}

// Another process's worker must not overtake a frame about an event that the two share.
template <class Frame>
void send(Call& call, const Event& event, const Frame& frame) {
  if (isShared(event)) {
    call.session.watches.noteOutsideNews();
    call.await(frame);
  } else {
    call.append(frame);
  }
}

Result awaitEvent(Handle handle, Patience patience) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(handle);
  if (event.capture && event.capture->ended) return CUDA_ERROR_INVALID_VALUE;
  if (event.capture) invalidate(*event.capture, CUDA_ERROR_CAPTURED_EVENT);
  checkCaptureAllowsUnsafeCall(call.session);
  return awaitEvent(call, event, patience);
}

}  // namespace

Result cuStreamWaitEvent(Handle streamHandle, Handle eventHandle, uint32_t flags) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(eventHandle);
  Stream& stream = call.submitTo(streamHandle);
  require(flags <= kExternal);
  frames::cuStreamWaitEvent frame{stream.id, event.id, flags};
  if (!stream.capture && !event.capture && flags == 0) {
    comeAfterCallback(call.session, stream, event.afterCallback);
    send(call, event, frame);
    return CUDA_SUCCESS;
  }
  if (flags == kExternal) event.awaitedByGraph = true;
  // The driver knows which joins a capture allows.
  std::shared_ptr<Capture> joined = flags == kExternal ? nullptr : event.capture;
  // To the driver, only the primary context's is a legacy stream.
  if (stream.standsForLegacy && joined && !joined->ended) {
    invalidate(*joined, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  Result result = call.tryAwait(frame).result;
  if (result == CUDA_SUCCESS && joined && !joined->ended) stream.capture = joined;
  if (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_CAPTURED_EVENT) {
    if (stream.capture) stream.capture->invalidated = true;
    if (joined) joined->invalidated = true;
  }
  return result;
}

Result cuEventCreate(Handle* event, uint32_t flags) {
  Call call(Needs::kContext);
  require(event != nullptr && flags < 2 * kInterprocess);
  require(flags < kInterprocess || (flags & kDisableTiming) != 0);
  frames::cuEventCreate frame{0, flags};
  *event = call.createPosted(frame, frame.event, Kind::kEvent, 0);
  Event& made = call.findEvent(*event);
  made.flags = flags;
  made.recordedByGraph = isShared(made);
  return CUDA_SUCCESS;
}

Result cuEventRecordWithFlags(Handle eventHandle, Handle streamHandle, uint32_t flags) {
  Call call(Needs::kInit);
  Event& event = call.findEvent(eventHandle);
  Stream& stream = call.submitTo(streamHandle);
  require(flags <= kExternal);
  bool held = event.recordedByGraph || event.awaitedByGraph || flags == kExternal;
  frames::yoRecordEvent frame{event.id, event.flags | (held ? kHeld : 0), stream.id, flags};
  if (flags == kExternal) {
    call.await(frame);
    if (stream.capture) noteRecordedBy(call, stream.capture->graph, event);
    event.capture = nullptr;
    return CUDA_SUCCESS;
  }
  event.capture = stream.capture;
  event.afterCallback = stream.afterCallback;
  noteRecord(call.session, event);
  event.recordedOn = stream.id;
  event.recordedOnUniqueId = stream.uniqueId;
  send(call, event, frame);
  return CUDA_SUCCESS;
}

Result cuEventRecord(Handle event, Handle stream) {
  return cuEventRecordWithFlags(event, stream, 0);
}

Result cuEventQuery(Handle event) { return awaitEvent(event, Patience::kQuery); }

Result cuEventSynchronize(Handle event) { return awaitEvent(event, Patience::kWait); }

Result cuCtxRecordEvent(Handle context, Handle handle) {
  Call call(Needs::kInit);
  Event& event = eventForContext(call, context, handle);
  event.capture = nullptr;
  event.afterCallback = call.session.newestCallback;
  noteRecord(call.session, event);
  // The legacy stream's work is part of what it covers, but no stream's being idle completes it.
  event.recordedOn = 0;
  event.recordedOnUniqueId = UINT64_MAX;
  send(call, event, frames::yoRecordContextEvent{event.id});
  return CUDA_SUCCESS;
}

Result cuCtxWaitEvent(Handle context, Handle handle) {
  Call call(Needs::kInit);
  Event& event = eventForContext(call, context, handle);
  if (event.capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  Session& session = call.session;
  std::vector<uint32_t> streams = session.objects.idsOf(Kind::kStream);
  streams.push_back(0);
  for (uint32_t id : streams) {
    auto& stream = static_cast<Stream&>(session.objects.at(id));
    comeAfterCallback(session, stream, event.afterCallback);
    stream.endsWithCallback = 0;
  }
  session.everyStreamAfterCallback =
      std::max(session.everyStreamAfterCallback, event.afterCallback);
  send(call, event, frames::yoContextWaitEvent{event.id});
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
