#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "link/link.h"
#include "memory/host_memory.h"

namespace yonder {

// Answers the worker's host functions. The program's callbacks run one at a time, on a thread of
// their own, and each runs once however many workers ask. Another thread sends pinned memory and
// heartbeats, so that neither waits for a callback. Thread-safe.
class Callbacks {
 public:
  using Function = void (*)(void*);

  Callbacks(Link& link, HostMemory& host, AddressRange range)
      : link_(link), host_(host), range_(range) {}

  void start();

  // Both return the token that the worker will ask with. Those of one-time callbacks rise.
  uint64_t addOnce(Function function, void* data);
  uint64_t addToGraph(Function function, void* data);

  // Which graphs have host nodes is not tracked, so any launch counts until the device is idle.
  void noteGraphLaunch() { graphsRunning_ = anyInGraphs_.load(); }
  void noteGraphsIdle() { graphsRunning_ = false; }

  // Whether a callback may yet run before work that comes after the given one.
  bool mayPrecede(uint64_t afterCallback);
  bool anyPending() const { return anyOnce_ || graphsRunning_; }

  void request(const NoticeHeader& request);
  // Keeps a fetch until this callback has run. False if it already has.
  bool attachToAnswer(uint64_t token, const NoticeHeader& fetch);
  void forgetRequests();
  void flushSoon();

 private:
  using Callback = std::pair<Function, void*>;

  static constexpr uint64_t kInGraph = 1ULL << 63;

  const Callback* find(uint64_t token);
  void runCallbacks();
  void answerFetch(const NoticeHeader& request);
  void serveSideLane();

  Link& link_;
  HostMemory& host_;
  const AddressRange range_;
  std::atomic<bool> anyOnce_{false};
  std::atomic<bool> anyInGraphs_{false};
  std::atomic<bool> graphsRunning_{false};

  std::mutex mutex_;
  std::condition_variable callbackDue_;
  std::condition_variable sideLaneDue_;
  std::map<uint64_t, Callback> pending_;
  std::vector<Callback> inGraphs_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> graphTokens_;
  uint64_t lastToken_ = 0;
  std::deque<NoticeHeader> callbacks_;
  std::deque<NoticeHeader> fetches_;
  std::multimap<uint64_t, NoticeHeader> attachedFetches_;
  // Callbacks that have run for a worker that was lost before it had the answer.
  std::multiset<uint64_t> unanswered_;
  uint64_t workersLost_ = 0;
  bool flushWanted_ = false;
  bool callbackThreadStarted_ = false;
};

}  // namespace yonder
