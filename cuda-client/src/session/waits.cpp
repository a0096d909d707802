#include "session/waits.h"

#include "memory/exposure.h"

namespace yonder {
namespace {

template <class Frame>
Result complete(Call& call, const Frame& frame, Patience patience) {
  // The callback holds up its stream, so it could be waiting for itself.
  if (thisThread.inCallback && patience == Patience::kWait) fail(CUDA_ERROR_NOT_PERMITTED);
  Result result = call.awaitCompletion(frame);
  if (result != CUDA_ERROR_NOT_READY) check(result);
  return result;
}

// Another thread may have destroyed the object while this one waited.
template <class Type>
Type* ifStillLive(Call& call, Type& object, uint32_t id) {
  Objects& objects = call.session.objects;
  return objects.find(objects.handleOf(id)) == &object ? &object : nullptr;
}

}  // namespace

Result awaitStream(Call& call, Stream& stream, Patience patience) {
  uint64_t mark = call.session.workMark;
  if (stream.idleAt == mark || call.session.idleAt == mark) return CUDA_SUCCESS;
  uint32_t id = stream.id;
  Result result = complete(call, frames::yoWaitStream{id, patience == Patience::kQuery}, patience);
  if (Stream* live = ifStillLive(call, stream, id); live != nullptr && result == CUDA_SUCCESS) {
    live->idleAt = mark;
    concealUnused(call, id, mark);
  }
  return result;
}

Result awaitEvent(Call& call, Event& event, Patience patience) {
  uint64_t mark = event.recordedAt;
  uint32_t id = event.id;
  uint32_t stream = event.recordedOn;
  if (!event.recordedByGraph) {
    auto* recorder = call.session.objects.find(call.session.objects.handleOf(stream));
    bool streamWasIdle = recorder != nullptr && recorder->kind == Kind::kStream &&
                         static_cast<Stream*>(recorder)->idleAt >= mark &&
                         static_cast<Stream*>(recorder)->uniqueId == event.recordedOnUniqueId;
    if (event.completedAt == mark || call.session.idleAt >= mark || streamWasIdle) {
      return CUDA_SUCCESS;
    }
  }
  Result result = complete(call, frames::yoWaitEvent{id, patience == Patience::kQuery}, patience);
  if (Event* live = ifStillLive(call, event, id); live != nullptr && result == CUDA_SUCCESS) {
    live->completedAt = mark;
    if (!live->recordedByGraph) concealUnused(call, stream, mark);
  }
  return result;
}

void awaitContext(Call& call) {
  uint64_t mark = call.session.workMark;
  if (call.session.idleAt == mark) return;
  complete(call, frames::yoWaitContext{}, Patience::kWait);
  call.session.idleAt = std::max(call.session.idleAt, mark);
  if (call.session.graphLaunchedAt <= mark) call.session.callbacks.noteGraphsIdle();
  concealUnused(call, std::nullopt, mark);
}

void freeWhenIdle(Call& call, std::function<void(Call&)> free) {
  call.session.deferredFrees.push_back(std::move(free));
  runDeferredFrees(call);
}

void runDeferredFrees(Call& call) {
  if (!call.session.captures.empty() || call.session.deferredFrees.empty()) return;
  if (thisThread.inCallback) return;
  auto frees = std::exchange(call.session.deferredFrees, {});
  awaitContext(call);
  for (const auto& free : frees) free(call);
}

void blockIfAsked(Call& call, Stream& stream) {
  if (call.session.awaitsEverything && !stream.capture) awaitStream(call, stream);
}

}  // namespace yonder
