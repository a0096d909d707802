#include "session/captures.h"

#include "session/waits.h"

namespace yonder {
namespace {

std::vector<Capture*> capturesOfBlockingStreams(Session& session) {
  std::vector<Capture*> captures;
  if (session.captures.empty()) return captures;
  for (uint32_t id : session.objects.idsOf(Kind::kStream)) {
    auto& stream = static_cast<Stream&>(session.objects.at(id));
    if (stream.capture && stream.isBlocking() && stream.orderedIn == thisThread.current) {
      captures.push_back(stream.capture.get());
    }
  }
  return captures;
}

}  // namespace

void checkCaptureAllowsWork(Session& session, Stream& stream) {
  if (stream.capture && stream.capture->invalidated) fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (!stream.isLegacy()) return;
  std::vector<Capture*> captures = capturesOfBlockingStreams(session);
  for (Capture* capture : captures) capture->invalidated = true;
  if (!captures.empty()) fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

void checkCaptureAllowsUnsafeCall(Session& session) {
  if (thisThread.captureMode == kCaptureRelaxed) return;
  bool forbidden = false;
  for (const auto& capture : session.captures) {
    if (capture->thread == &thisThread
            ? capture->mode != kCaptureRelaxed
            : capture->mode == kCaptureGlobal && thisThread.captureMode == kCaptureGlobal) {
      capture->invalidated = forbidden = true;
    }
  }
  if (forbidden) fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

bool isBlockingStreamCaptured(Session& session) {
  return !capturesOfBlockingStreams(session).empty();
}

void invalidate(Capture& capture, Result result) {
  capture.invalidated = true;
  fail(result);
}

Result endCapture(Call& call, Stream& origin, bool discard) {
  Session& session = call.session;
  std::shared_ptr<Capture> capture = origin.capture;
  discard = discard || capture->invalidated;
  Result result =
      call.tryAwait(frames::yoEndCapture{capture->graph, origin.id, capture->ownsGraph, discard})
          .result;
  capture->ended = true;
  std::erase(session.captures, capture);
  for (uint32_t id : session.objects.idsOf(Kind::kStream)) {
    auto& stream = static_cast<Stream&>(session.objects.at(id));
    if (stream.capture == capture) stream.capture = nullptr;
  }
  if (result == CUDA_SUCCESS && discard) result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (result != CUDA_SUCCESS && capture->ownsGraph) call.forget(capture->graph);
  runDeferredFrees(call);
  return result;
}

}  // namespace yonder
