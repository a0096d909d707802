#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string_view>

#include "base/threads.h"
#include "session/thread_state.h"

namespace yonder {

class Link;

// What YONDER_STATS reports when the process ends. Thread-safe.
class Statistics {
 public:
  // Null unless they are wanted.
  static inline std::atomic<Statistics*> active{nullptr};

  void countCall(Travel travel) {
    calls_[static_cast<int>(travel)].fetch_add(1, std::memory_order_relaxed);
  }

  void countWait(const char* callName, Clock::duration time);
  void report(const Link& link);

 private:
  struct Waited {
    uint64_t count = 0;
    Clock::duration time{};
  };

  std::atomic<uint64_t> calls_[3]{};
  std::mutex mutex_;
  std::map<std::string_view, Waited> waits_;
};

}  // namespace yonder
