// Stream capture. The client follows every capture's state, so asking about it is local.
#include "api/graph_state.h"
#include "api/nodes.h"
#include "driver_api.h"
#include "session/captures.h"

namespace yonder::api {
namespace {

enum CaptureStatus : int32_t { kNotCapturing, kActive, kInvalidated };

CaptureMode validMode(int32_t mode) {
  require(mode >= kCaptureGlobal && mode <= kCaptureRelaxed);
  return static_cast<CaptureMode>(mode);
}

// The capture is registered before the driver has begun it, since other threads may run while that
// is awaited, and must not wait for the whole context.
template <class Begin>
Result beginCapture(Call& call, Handle handle, int32_t mode, bool ownsGraph, Begin begin) {
  Session& session = call.session;
  Stream& stream = call.findStream(handle);
  if (stream.isLegacy()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream.capture) return CUDA_ERROR_ILLEGAL_STATE;
  auto capture = std::make_shared<Capture>(
      Capture{session.newId(), stream.id, 0, ownsGraph, validMode(mode), &thisThread});
  stream.capture = capture;
  session.captures.push_back(capture);
  try {
    capture->graph = begin(stream.id);
  } catch (...) {
    stream.capture = nullptr;
    std::erase(session.captures, capture);
    throw;
  }
  return CUDA_SUCCESS;
}

}  // namespace

Result cuThreadExchangeStreamCaptureMode(int32_t* mode) {
  require(mode != nullptr);
  *mode = std::exchange(thisThread.captureMode, validMode(*mode));
  return CUDA_SUCCESS;
}

Result cuStreamBeginCapture_v2(Handle stream, int32_t mode) {
  Call call(Needs::kInit);
  return beginCapture(call, stream, mode, true, [&](uint32_t streamId) {
    frames::yoBeginCapture frame{0, streamId};
    call.createAwaited(frame, frame.graph, Kind::kGraph, 0);
    return frame.graph;
  });
}

Result cuStreamBeginCapture(Handle stream) {
  return cuStreamBeginCapture_v2(stream, kCaptureGlobal);
}

Result cuStreamBeginCaptureToGraph(Handle stream, Handle graph, const Handle* dependencies,
                                   const EdgeData* edges, uint64_t count, int32_t mode) {
  Call call(Needs::kInit);
  uint32_t graphId = call.find(graph, Kind::kGraph).id;
  std::vector<uint32_t> after = nodeIds(call, dependencies, count);
  graphStateOf(call, graphId).freedOnStream.clear();
  return beginCapture(call, stream, mode, false, [&](uint32_t streamId) {
    call.await(frames::yoBeginCaptureToGraph{graphId, streamId, Bytes::ofAll(after),
                                             edgeBytes(edges, count)});
    return graphId;
  });
}

Result cuStreamEndCapture(Handle handle, Handle* graph) {
  Call call(Needs::kInit);
  Stream& stream = call.findStream(handle);
  give(graph, nullptr);
  std::shared_ptr<Capture> capture = stream.capture;
  if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->origin != stream.id) invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  if (capture->mode != kCaptureRelaxed && capture->thread != &thisThread) {
    endCapture(call, stream, true);
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  check(endCapture(call, stream, false));
  give(graph, call.session.objects.handleOf(capture->graph));
  return CUDA_SUCCESS;
}

Result cuStreamUpdateCaptureDependencies_v2(Handle handle, const Handle* dependencies,
                                            const EdgeData* edges, uint64_t count, uint32_t flags) {
  Call call(Needs::kInit);
  Stream& stream = call.findStream(handle);
  if (!stream.capture) return CUDA_ERROR_ILLEGAL_STATE;
  checkCaptureAllowsWork(call.session, stream);
  std::vector<uint32_t> after = nodeIds(call, dependencies, count);
  graphStateOf(call, stream.capture->graph).freedOnStream[stream.uniqueId].clear();
  call.await(frames::yoSetCaptureDependencies{stream.id, Bytes::ofAll(after),
                                              edgeBytes(edges, count), flags});
  return CUDA_SUCCESS;
}

Result cuStreamUpdateCaptureDependencies(Handle stream, const Handle* dependencies, uint64_t count,
                                         uint32_t flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, dependencies, nullptr, count, flags);
}

Result cuStreamGetCaptureInfo_v3(Handle handle, int32_t* status, uint64_t* id, Handle* graph,
                                 const Handle** dependencies, const EdgeData** edges,
                                 uint64_t* count) {
  Call call(Needs::kInit);
  require(status != nullptr);
  Stream& stream = call.findStream(handle);
  if (stream.isLegacy() && isBlockingStreamCaptured(call.session)) {
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  std::shared_ptr<Capture> capture = stream.capture;
  *status = !capture ? kNotCapturing : capture->invalidated ? kInvalidated : kActive;
  if (*status != kActive) return CUDA_SUCCESS;
  give(id, capture->id);
  give(graph, call.session.objects.handleOf(capture->graph));
  if (dependencies == nullptr && count == nullptr) return CUDA_SUCCESS;

  NodeList list = listNodes(call, capture->graph, Listing::kCaptureDependencies, stream.id);
  if (dependencies != nullptr && edges == nullptr &&
      std::ranges::any_of(list.edges, [](EdgeData edge) { return edge.bits != 0; })) {
    return CUDA_ERROR_LOSSY_QUERY;
  }
  stream.captureDependencies = std::move(list.nodes);
  stream.captureEdges = std::move(list.edges);
  give(dependencies, stream.captureDependencies.data());
  give(edges, stream.captureEdges.data());
  give(count, stream.captureDependencies.size());
  return CUDA_SUCCESS;
}

Result cuStreamGetCaptureInfo_v2(Handle stream, int32_t* status, uint64_t* id, Handle* graph,
                                 const Handle** dependencies, uint64_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, nullptr, count);
}

Result cuStreamGetCaptureInfo(Handle stream, int32_t* status, uint64_t* id) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

Result cuStreamIsCapturing(Handle stream, int32_t* status) {
  return cuStreamGetCaptureInfo(stream, status, nullptr);
}

}  // namespace yonder::api
