#include "session/callbacks.h"

#include "frames.h"
#include "session/thread_state.h"

namespace yonder {

void Callbacks::start() {
  startThread("yonder-side", [this] {
    try {
      serveSideLane();
    } catch (const std::exception& error) {
      link_.lose(error.what());
    }
  });
}

uint64_t Callbacks::addOnce(Function function, void* data) {
  std::lock_guard lock(mutex_);
  pending_[++lastToken_] = {function, data};
  anyOnce_ = true;
  return lastToken_;
}

uint64_t Callbacks::addToGraph(Function function, void* data) {
  std::lock_guard lock(mutex_);
  auto [entry, added] = graphTokens_.try_emplace(
      {reinterpret_cast<uint64_t>(function), addressOf(data)}, kInGraph | inGraphs_.size());
  if (added) inGraphs_.emplace_back(function, data);
  anyInGraphs_ = true;
  return entry->second;
}

bool Callbacks::mayPrecede(uint64_t afterCallback) {
  if (!anyPending()) return false;
  std::lock_guard lock(mutex_);
  return graphsRunning_ || (!pending_.empty() && pending_.begin()->first <= afterCallback);
}

const Callbacks::Callback* Callbacks::find(uint64_t token) {
  if (auto once = pending_.find(token); once != pending_.end()) return &once->second;
  return (token ^ kInGraph) < inGraphs_.size() ? &inGraphs_[token ^ kInGraph] : nullptr;
}

void Callbacks::request(const NoticeHeader& request) {
  std::lock_guard lock(mutex_);
  if (request.notice == Notice::kFetch) {
    fetches_.push_back(request);
    sideLaneDue_.notify_one();
    return;
  }
  if (find(request.value) == nullptr) throw ProtocolError("it asked for an unknown callback");
  callbacks_.push_back(request);
  if (!std::exchange(callbackThreadStarted_, true)) {
    startThread("yonder-callback", [this] {
      try {
        runCallbacks();
      } catch (const ProtocolError& error) {
        link_.lose(error.what());
      }
    });
  }
  callbackDue_.notify_one();
}

bool Callbacks::attachToAnswer(uint64_t token, const NoticeHeader& fetch) {
  std::lock_guard lock(mutex_);
  if (!pending_.contains(token)) return false;
  attachedFetches_.emplace(token, fetch);
  return true;
}

void Callbacks::forgetRequests() {
  std::lock_guard lock(mutex_);
  callbacks_.clear();
  fetches_.clear();
  attachedFetches_.clear();
  workersLost_++;
}

void Callbacks::flushSoon() {
  std::lock_guard lock(mutex_);
  flushWanted_ = true;
  sideLaneDue_.notify_one();
}

void Callbacks::runCallbacks() {
  thisThread.inCallback = true;
  std::unique_lock lock(mutex_);
  while (true) {
    callbackDue_.wait(lock, [&] { return !callbacks_.empty(); });
    NoticeHeader request = callbacks_.front();
    callbacks_.pop_front();
    uint64_t token = request.value;
    const Callback* found = find(token);
    if (found == nullptr) return link_.lose("it asked for a callback twice");
    if (auto ran = unanswered_.find(token); ran != unanswered_.end()) {
      unanswered_.erase(ran);
    } else {
      Callback callback = *found;
      uint64_t lostBefore = workersLost_;
      lock.unlock();
      callback.first(callback.second);
      lock.lock();
      if (workersLost_ != lostBefore) {
        unanswered_.insert(token);
        continue;
      }
    }
    for (const auto& patch : host_.changesForAnswer(link_.acknowledged())) {
      link_.sideLane().patch(patch->number, Bytes::ofAll(patch->lines));
    }
    link_.sideLane().answer(request, {});
    while (auto fetch = attachedFetches_.extract(token)) {
      // A replay can come to the fetch no earlier than to the callback.
      fetch.mapped().stamp = std::max(fetch.mapped().stamp, request.stamp);
      answerFetch(fetch.mapped());
    }
    pending_.erase(token);
    anyOnce_ = !pending_.empty();
    lock.unlock();
    link_.flushSideLane();
    lock.lock();
  }
}

void Callbacks::answerFetch(const NoticeHeader& request) {
  uint64_t address = range_.hostBase() + (request.value & ((1ULL << kFetchOffsetBits) - 1));
  std::string bytes = host_.snapshot(address, request.value >> kFetchOffsetBits);
  link_.sideLane().answer(request, Bytes::ofAll(bytes));
}

void Callbacks::serveSideLane() {
  std::unique_lock lock(mutex_);
  while (link_.stickyError() != CUDA_ERROR_DEVICE_UNAVAILABLE) {
    if (!sideLaneDue_.wait_for(lock, kHeartbeat,
                               [&] { return flushWanted_ || !fetches_.empty(); })) {
      if (link_.isConnected()) link_.sideLane().heartbeat();
    }
    flushWanted_ = false;
    if (!fetches_.empty()) {
      answerFetch(fetches_.front());
      fetches_.pop_front();
    }
    lock.unlock();
    link_.flushSideLane();
    lock.lock();
  }
}

}  // namespace yonder
