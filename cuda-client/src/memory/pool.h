#pragma once

#include <map>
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

// A stream-ordered pool, over slabs of ordinary device memory. The worker knows only the slabs.
// What a stream has freed is that stream's at once, and everyone's when the stream is known to
// have got there. Under the session's lock.
class Pool {
 public:
  explicit Pool(const PoolProperties& given) : properties(given) {}

  // The address, or 0 if the device has no room. It may await replies.
  uint64_t allocate(Call& call, const StreamPoint& at, uint64_t size);
  void free(const StreamPoint& at, uint64_t address, uint64_t size);
  // No work may still use it.
  void freeNow(uint64_t address, uint64_t size);

  void afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark);
  // Gives unused slabs back, as long as this much stays.
  void trim(Call& call, uint64_t keptBytes);
  // Whether any stream is yet to reach one of its frees.
  bool hasPendingFrees() const { return !lanes_.empty(); }

  const PoolProperties properties;
  // The three policies are only recorded, since no result depends on them.
  int32_t reusePolicies[3] = {1, 1, 1};
  uint64_t releaseThreshold = 0;
  uint64_t reservedBytes = 0;
  uint64_t reservedHigh = 0;
  uint64_t usedBytes = 0;
  uint64_t usedHigh = 0;
  // Another process's: it allocates nothing.
  bool imported = false;
  // It goes when its last allocation has.
  bool destroyed = false;

 private:
  // What one stream has freed.
  struct Lane {
    StreamPoint last;
    RangeAllocator recent;
    // Freed before the fence, an event, was recorded at this mark.
    RangeAllocator fenced;
    uint32_t fence = 0;
    uint64_t fencedAt = 0;
  };

  uint64_t take(uint64_t uniqueId, uint64_t size);
  void collectFromOtherStreams(Call& call, uint64_t uniqueId);
  bool grow(Call& call, uint64_t size);
  void passFence(Call& call, Lane& lane);

  std::map<uint64_t, uint64_t> slabs_;
  RangeAllocator free_;
  std::map<uint64_t, Lane> lanes_;
};

}  // namespace yonder
