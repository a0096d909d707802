#pragma once

#include <map>

#include "memory/pool.h"

namespace yonder {

// A pool of pinned or managed memory. Each block is a mirror of its own, so that giving one to a
// kernel exposes no other, and serves only requests of its size.
class HostPool : public Pool {
 public:
  using Pool::Pool;

  uint64_t allocate(Call& call, const StreamPoint& at, uint64_t size) override;
  void free(const StreamPoint& at, uint64_t address, uint64_t size) override;
  void freeNow(uint64_t address, uint64_t size) override;
  void afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) override;
  void trim(Call& call, uint64_t keptBytes) override;
  bool hasPendingFrees() const override { return pendingBytes_ != 0; }

 private:
  struct Block {
    uint64_t address;
    // Until its stream is known to have got there.
    std::optional<StreamPoint> freedAt;
  };

  uint64_t take(uint64_t uniqueId, uint64_t size);
  void collectFromStreams(Call& call);
  uint64_t grow(Call& call, uint64_t size);

  // By size.
  std::multimap<uint64_t, Block> unused_;
  uint64_t pendingBytes_ = 0;
};

}  // namespace yonder
