#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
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
  // A callback or a fetch, which holds a stream until the client has answered.
  void countRequest() { requests_++; }
  void report(const Link& link);

  // What happens between these two is said at the second. Under the session's lock.
  void beginRange(const Link& link) { atRangeStart_ = totals(link); }
  void endRange(const Link& link);

 private:
  struct Totals {
    uint64_t posted = 0;
    uint64_t waits = 0;
    uint64_t requests = 0;
    uint64_t bytesMade = 0;
    uint64_t bytesReceived = 0;
  };

  struct Waited {
    uint64_t count = 0;
    Clock::duration time{};
  };

  Totals totals(const Link& link);

  std::optional<Totals> atRangeStart_;
  std::atomic<uint64_t> calls_[3]{};
  std::atomic<uint64_t> requests_{0};
  std::mutex mutex_;
  std::map<std::string_view, Waited> waits_;
};

}  // namespace yonder
