#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "link/link.h"

namespace yonder {

// A wait in which no thread waits. Its reply is that of any wait: it follows what the device wrote
// to the host, it is journaled, and a replay honours it.
struct Watch {
  bool isPending() const { return !waiter.done; }
  bool hasSucceeded() const { return waiter.done && waiter.reply.result == CUDA_SUCCESS; }

  // The work mark that it covers.
  uint64_t mark = 0;
  Link::Waiter waiter;
};

// Lets a program poll without round trips: the worker says when the work has ended.
//
// "Not ready" may lag behind the device, but never behind what the program knows. A reply, a
// callback or delivered bytes can each imply that other work has ended. So each counts as news, and
// "not ready" is given locally only if there has been none since it was known to be true.
class Watches {
 public:
  explicit Watches(Link& link) : link_(link) {}

  // For any thread. News is noted before the program can see it.
  void noteNews() { news_++; }
  uint64_t news() const { return news_; }

  // The rest is under the session's lock.

  // Another process can tell the program of this one's progress from now on.
  void noteOutsideNews() { outsideNews_ = true; }
  bool isCurrent(uint64_t news) const { return news == news_ && !outsideNews_; }

  // Null if too many are pending, since the worker polls them all.
  template <class Frame>
  std::shared_ptr<Watch> open(const Frame& wait, uint64_t mark) {
    if (outsideNews_ || !makeRoom()) return nullptr;
    auto watch = std::make_shared<Watch>();
    watch->mark = mark;
    open_.push_back(watch);
    link_.subscribe(wait, watch->waiter);
    return watch;
  }

 private:
  bool makeRoom() {
    constexpr size_t kMostPending = 32;
    std::erase_if(open_, [this](const std::shared_ptr<Watch>& watch) {
      if (watch->isPending()) return false;
      link_.retire(watch->waiter);
      return true;
    });
    return open_.size() < kMostPending;
  }

  Link& link_;
  std::atomic<uint64_t> news_{1};
  bool outsideNews_ = false;
  // The link points to these, whatever becomes of their streams and events.
  std::vector<std::shared_ptr<Watch>> open_;
};

}  // namespace yonder
