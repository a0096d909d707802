#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "link/link.h"
#include "memory/host_memory.h"

namespace yonder {

// The program's host functions. They run one at a time on a thread of their own, when the worker
// says that their stream has reached them. Thread-safe.
class Callbacks {
 public:
  using Function = void (*)(void*);

  Callbacks(Link& link, HostMemory& host) : link_(link), host_(host) {}

  // Both return the token that the worker will ask with. Those of one-time callbacks rise.
  uint64_t addOnce(Function function, void* data);
  uint64_t addToGraph(Function function, void* data);
  void cancel(uint64_t token);

  // Whether a callback may yet run before work that comes after the given one.
  bool mayPrecede(uint64_t afterCallback);
  bool anyPending() const { return anyPending_; }

  void request(uint64_t request, uint64_t token);

 private:
  using Callback = std::pair<Function, void*>;

  struct Due {
    uint64_t request;
    uint64_t token;
    Callback callback;
  };

  static constexpr uint64_t kInGraph = 1ULL << 63;

  void runForever();

  Link& link_;
  HostMemory& host_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::map<uint64_t, Callback> pending_;
  std::vector<Callback> inGraphs_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> graphTokens_;
  std::deque<Due> due_;
  uint64_t lastToken_ = 0;
  std::atomic<bool> anyPending_{false};
  bool started_ = false;
};

}  // namespace yonder
