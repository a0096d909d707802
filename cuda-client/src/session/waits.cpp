#include "session/waits.h"

#include "memory/exposure.h"

namespace yonder {
namespace {

template <class Frame>
Result complete(Call& call, const Frame& frame, Patience patience) {
  // The callback holds up its stream, so it could be waiting for itself.
  if (thisThread.inCallback && patience == Patience::kWait) fail(CUDA_ERROR_NOT_PERMITTED);
  if (patience == Patience::kWait) call.session.outputMayBeHeld = false;
  Result result = call.awaitCompletion(frame);
  if (result != CUDA_ERROR_NOT_READY) check(result);
  if (result == CUDA_SUCCESS && patience == Patience::kQuery) call.session.outputMayBeHeld = true;
  return result;
}

// Whether it is enough to know that the work has ended.
bool canBeLocal(const Session& session, Patience patience) {
  return patience == Patience::kQuery || !session.outputMayBeHeld;
}

// Another thread may have destroyed the object while this one waited.
template <class Type>
Type* ifStillLive(Call& call, Type& object, uint32_t id) {
  Objects& objects = call.session.objects;
  return objects.find(objects.handleOf(id)) == &object ? &object : nullptr;
}

// Gives the mark that a watch has found complete, once.
std::optional<uint64_t> takeCompletion(Session& session, Polling& polling) {
  if (!polling.watch || polling.watch->isPending()) return std::nullopt;
  std::shared_ptr<Watch> ended = std::move(polling.watch);
  polling = {};
  // A fault, or the failure of a posted call, is then reported by the round trip that follows.
  if (!ended->hasSucceeded() || session.link.stickyError() != CUDA_SUCCESS) return std::nullopt;
  session.watches.noteNews();
  return ended->mark;
}

bool isKnownPending(const Session& session, const Polling& polling) {
  return polling.watch && session.watches.isCurrent(polling.pendingAsOf);
}

Result stayPending(Call& call) {
  call.yield();
  return CUDA_ERROR_NOT_READY;
}

// A watch records an event on the stream. That must not bring in an order of the legacy stream's
// that the program's own work does not have.
bool canWatch(const Session& session, const Stream& stream) {
  if (stream.capture) return false;
  if (stream.isOrderedByClient()) return true;
  if (stream.isLegacy()) return session.legacyWorkAt >= session.blockingWorkAt;
  return !stream.isBlocking() || stream.workAt > session.legacyWorkAt;
}

// A watch holds the driver's event, which a graph may need to keep.
bool canWatch(const Event& event) { return !event.recordedByGraph && !event.awaitedByGraph; }

// So soon after a record, an event may well not be ready on any device.
bool isJustRecorded(const Session& session, const Event& event) {
  constexpr std::chrono::milliseconds kJustNow{1};
  return !session.awaitsEverything && session.watches.isCurrent(event.polling.pendingAsOf) &&
         Clock::now() - event.recordTime < kJustNow;
}

void watch(Session& session, Event& event) {
  if (event.polling.watch || !canWatch(event)) return;
  event.polling.watch = session.watches.open(frames::yoWaitEvent{event.id, 0}, event.recordedAt);
}

Stream* recorderOf(Session& session, const Event& event) {
  Object* object = session.objects.find(session.objects.handleOf(event.recordedOn));
  if (object == nullptr || object->kind != Kind::kStream) return nullptr;
  auto* stream = static_cast<Stream*>(object);
  return stream->uniqueId == event.recordedOnUniqueId ? stream : nullptr;
}

bool isKnownComplete(Session& session, const Event& event) {
  const Stream* recorder = recorderOf(session, event);
  return event.completedAt == event.recordedAt || session.idleAt >= event.recordedAt ||
         (recorder != nullptr && recorder->idleAt >= event.recordedAt);
}

void noteIdle(Call& call, Stream& stream, uint64_t mark) {
  stream.idleAt = std::max(stream.idleAt, mark);
  if (stream.polling.watch && stream.polling.watch->mark <= mark) stream.polling = {};
  concealUnused(call, stream.id, mark);
}

// What came before the record on its stream has ended too.
void noteComplete(Call& call, Event& event) {
  event.completedAt = event.recordedAt;
  if (event.recordedByGraph) return;
  if (Stream* recorder = recorderOf(call.session, event)) {
    noteIdle(call, *recorder, event.recordedAt);
  } else {
    concealUnused(call, event.recordedOn, event.recordedAt);
  }
}

}  // namespace

Result awaitStream(Call& call, Stream& stream, Patience patience) {
  Session& session = call.session;
  if (auto ended = takeCompletion(session, stream.polling)) noteIdle(call, stream, *ended);
  uint64_t mark = session.workMark;
  bool idle = stream.idleAt == mark || session.idleAt == mark;
  if (idle && canBeLocal(session, patience)) return CUDA_SUCCESS;
  bool queries = patience == Patience::kQuery;
  if (queries && isKnownPending(session, stream.polling)) return stayPending(call);
  // A wait is a record on the stream.
  if (!queries && stream.id == 0) session.legacyWorkAt = mark;

  uint32_t id = stream.id;
  uint64_t news = session.watches.news();
  Result result = complete(call, frames::yoWaitStream{id, queries}, patience);
  Stream* live = ifStillLive(call, stream, id);
  if (live == nullptr) return result;
  if (result == CUDA_SUCCESS) {
    noteIdle(call, *live, mark);
    return result;
  }
  live->polling.pendingAsOf = news;
  if (!live->polling.watch && canWatch(session, *live)) {
    live->polling.watch = session.watches.open(frames::yoWaitStream{id, 0}, session.workMark);
  }
  return result;
}

void noteRecord(Session& session, Event& event) {
  event.recordedAt = session.workMark + 1;
  event.recordTime = Clock::now();
  event.polling = {nullptr, session.watches.news()};
}

Result awaitEvent(Call& call, Event& event, Patience patience) {
  Session& session = call.session;
  bool queries = patience == Patience::kQuery;
  if (!event.recordedByGraph) {
    if (takeCompletion(session, event.polling)) noteComplete(call, event);
    if (isKnownComplete(session, event) && canBeLocal(session, patience)) return CUDA_SUCCESS;
    if (queries && isJustRecorded(session, event)) watch(session, event);
    if (queries && isKnownPending(session, event.polling)) return stayPending(call);
  }

  uint32_t id = event.id;
  uint64_t mark = event.recordedAt;
  uint64_t news = session.watches.news();
  Result result = complete(call, frames::yoWaitEvent{id, queries}, patience);
  Event* live = ifStillLive(call, event, id);
  if (live == nullptr || live->recordedAt != mark) return result;
  if (result == CUDA_SUCCESS) {
    noteComplete(call, *live);
  } else {
    live->polling.pendingAsOf = news;
    watch(session, *live);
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
