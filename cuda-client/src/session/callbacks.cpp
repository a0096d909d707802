#include "session/callbacks.h"

#include "session/thread_state.h"

namespace yonder {

uint64_t Callbacks::addOnce(Function function, void* data) {
  std::lock_guard lock(mutex_);
  pending_[++lastToken_] = {function, data};
  anyPending_ = true;
  return lastToken_;
}

uint64_t Callbacks::addToGraph(Function function, void* data) {
  std::lock_guard lock(mutex_);
  auto [entry, added] = graphTokens_.try_emplace(
      {reinterpret_cast<uint64_t>(function), addressOf(data)}, kInGraph | inGraphs_.size());
  if (added) inGraphs_.emplace_back(function, data);
  anyPending_ = true;
  return entry->second;
}

void Callbacks::cancel(uint64_t token) {
  std::lock_guard lock(mutex_);
  pending_.erase(token);
  anyPending_ = !pending_.empty() || !inGraphs_.empty();
}

bool Callbacks::mayPrecede(uint64_t afterCallback) {
  if (!anyPending_) return false;
  std::lock_guard lock(mutex_);
  // Which launches of which graphs have host nodes still to run is not tracked.
  return !inGraphs_.empty() || (!pending_.empty() && pending_.begin()->first <= afterCallback);
}

void Callbacks::request(uint64_t request, uint64_t token) {
  std::lock_guard lock(mutex_);
  if (auto once = pending_.find(token); once != pending_.end()) {
    due_.push_back({request, token, once->second});
  } else if ((token ^ kInGraph) < inGraphs_.size()) {
    due_.push_back({request, token, inGraphs_[token ^ kInGraph]});
  } else {
    throw ConnectionError("it asked for a callback that is not pending");
  }
  if (!std::exchange(started_, true)) startThread("yonder-callback", [this] { runForever(); });
  arrived_.notify_one();
}

void Callbacks::runForever() {
  thisThread.inCallback = true;
  try {
    while (true) {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, [&] { return !due_.empty(); });
      Due due = due_.front();
      due_.pop_front();
      lock.unlock();

      due.callback.first(due.callback.second);
      for (const auto& patch : host_.changesForAnswer(link_.acknowledged())) {
        link_.sideLane().patch(patch->number, Bytes::ofAll(patch->lines));
      }
      cancel(due.token);
      link_.sideLane().answer(due.request);
    }
  } catch (const ConnectionError& error) {
    link_.lose(error.what());
  }
}

}  // namespace yonder
