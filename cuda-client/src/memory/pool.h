#pragma once

#include <optional>

#include "session/call.h"

namespace yonder {

// A point in a stream's order, which some wait will come to cover.
struct StreamPoint {
  // The next wait is sent to the worker, even if no work came since the last.
  static StreamPoint now(Session& session, const Stream& stream) {
    return {stream.id, stream.uniqueId, ++session.workMark};
  }

  // Null once it has been destroyed.
  Stream* liveStream(Session& session) const;
  bool isCoveredBy(Session& session, std::optional<uint32_t> waitedOn, uint64_t waitMark) const;

  uint32_t stream = 0;
  uint64_t uniqueId = 0;
  uint64_t mark = 0;
};

// A stream-ordered pool. What a stream has freed is that stream's at once, and everyone's when the
// stream is known to have got there. Under the session's lock.
class Pool {
 public:
  explicit Pool(const PoolProperties& given) : properties(given) {}
  virtual ~Pool() = default;

  static bool isOnDevice(const PoolProperties& given) {
    return given.type == kAllocationPinned && given.location.type == Location::kDevice;
  }
  bool isOnDevice() const { return isOnDevice(properties); }

  // The address, or 0 if there is no room. It may await replies.
  virtual uint64_t allocate(Call& call, const StreamPoint& at, uint64_t size) = 0;
  virtual void free(const StreamPoint& at, uint64_t address, uint64_t size) = 0;
  // No work may still use it.
  virtual void freeNow(uint64_t address, uint64_t size) = 0;

  virtual void afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) = 0;
  // Gives unused memory back, as long as this much stays.
  virtual void trim(Call& call, uint64_t keptBytes) = 0;
  // Whether any stream is yet to reach one of its frees.
  virtual bool hasPendingFrees() const = 0;

  const PoolProperties properties;
  // The three policies are only recorded, since no result depends on them.
  int32_t reusePolicies[3] = {1, 1, 1};
  // For pinned memory. It is only recorded: a kernel can use the memory whatever it says.
  MemoryAccess deviceAccess = kAccessNone;
  uint64_t releaseThreshold = 0;
  uint64_t reservedBytes = 0;
  uint64_t reservedHigh = 0;
  uint64_t usedBytes = 0;
  uint64_t usedHigh = 0;
  // Another process's: it allocates nothing.
  bool imported = false;
  // It goes when its last allocation has.
  bool destroyed = false;

 protected:
  static constexpr uint64_t kSlabBytes = 32 << 20;

  bool mayGrowBy(uint64_t size) const;
  void noteReserved(uint64_t size) { reservedHigh = std::max(reservedHigh, reservedBytes += size); }
  void noteUsed(uint64_t size) { usedHigh = std::max(usedHigh, usedBytes += size); }
};

}  // namespace yonder
