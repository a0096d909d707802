#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "gateway/gateway.h"
#include "link/link.h"
#include "memory/device_memory.h"
#include "memory/host_memory.h"
#include "session/callbacks.h"
#include "session/contexts.h"
#include "session/device_facts.h"
#include "session/objects.h"
#include "session/watches.h"

namespace yonder {

// All that this process knows of its GPU. It is made by the first cuInit and never destroyed, since
// programs call the driver from their static destructors.
class Session : Link::Listener {
 public:
  // Connects, the first time. A failure is said once, and repeated to later callers.
  static Result initialize();

  // Fails with CUDA_ERROR_NOT_INITIALIZED before cuInit, and in the child of a fork.
  static Session& get();
  static Session* find() { return instance_.load(std::memory_order_acquire); }

  uint64_t newId() { return ++lastId_; }

  // What a topic keeps for the whole process. It is made on first use, from the session if it has
  // such a constructor.
  template <class Part>
  Part& part() {
    static Part& part = *[this] {
      if constexpr (std::is_constructible_v<Part, Session&>) {
        return new Part(*this);
      } else {
        return new Part;
      }
    }();
    return part;
  }

  // These do not change, or are thread-safe.
  const DeviceIdentity identity;
  const AddressRange range;
  const bool awaitsEverything;
  const bool usesModuleCache;
  Link link;
  HostMemory host;
  Callbacks callbacks;
  Watches watches{link};
  DeviceFacts facts;
  std::array<Context, kContextLimit> contexts;

  // The rest is guarded by this lock, which Call holds. It also orders the stream.
  std::mutex mutex;
  Objects objects;
  DeviceMemory device;
  std::vector<std::shared_ptr<Capture>> captures;
  // Frees that must wait until no capture is open.
  std::vector<std::function<void(Call&)>> deferredFrees;
  // Rises with every frame that may be work, so a wait since which it has not risen is needless.
  uint64_t workMark = 1;
  uint64_t idleAt = 0;
  // A query has found work complete since the last wait. Only a wait has the driver write out what
  // kernels printed, so the next one is needed even if nothing is left to wait for.
  bool outputMayBeHeld = false;
  uint64_t graphLaunchedAt = 0;
  // The newest work on the legacy stream, and on any other that it waits for.
  uint64_t legacyWorkAt = 0;
  uint64_t blockingWorkAt = 0;
  // Counts the frames after which the driver may refuse a graph that it had accepted.
  uint64_t withdrawals = 0;
  // The newest callback on any stream that the legacy stream waits for.
  uint64_t blockingAfterCallback = 0;
  uint64_t newestCallback = 0;
  // The newest that even a new stream comes after, since its context waited for an event.
  uint64_t everyStreamAfterCallback = 0;
  // Reused, so that a launch allocates nothing.
  std::string scratchKey;
  std::vector<char> scratchArguments;
  std::vector<LaunchAttribute> scratchAttributes;

 private:
  Session(const Placement& placement, AddressRange range, Lanes lanes);

  static Result connect();
  std::string onNotice(const NoticeHeader& header, NoticeReader& reader) override;
  void onWorkerLost() override { callbacks.forgetRequests(); }
  void onSideLaneDue() override { callbacks.flushSoon(); }

  static inline std::atomic<Session*> instance_{nullptr};
  uint64_t lastId_ = 16;
};

}  // namespace yonder
