#pragma once

#include <cstdint>
#include <map>

namespace yonder {

// Hands out parts of a range of addresses, lowest first. Not thread-safe.
class RangeAllocator {
 public:
  RangeAllocator(uint64_t base, uint64_t size) : size_(size), free_{{base, size}} {}

  // The address, or 0 if nothing fits. A hint is taken if it is free.
  uint64_t take(uint64_t size, uint64_t alignment, uint64_t hint = 0);
  void release(uint64_t address, uint64_t size);

  bool isUnused() const { return free_.size() == 1 && free_.begin()->second == size_; }

 private:
  using Gaps = std::map<uint64_t, uint64_t>;

  bool cut(Gaps::iterator gap, uint64_t address, uint64_t size);

  uint64_t size_;
  Gaps free_;
};

}  // namespace yonder
