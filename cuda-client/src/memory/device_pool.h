#pragma once

#include <map>

#include "memory/pool.h"

namespace yonder {

// A pool over slabs of ordinary device memory. The worker knows only the slabs.
class DevicePool : public Pool {
 public:
  using Pool::Pool;

  uint64_t allocate(Call& call, const StreamPoint& at, uint64_t size) override;
  void free(const StreamPoint& at, uint64_t address, uint64_t size) override;
  void freeNow(uint64_t address, uint64_t size) override;
  void afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) override;
  void trim(Call& call, uint64_t keptBytes) override;
  bool hasPendingFrees() const override { return !lanes_.empty(); }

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
