#pragma once

#include <cstdint>
#include <map>

namespace yonder {

// Hands out parts of a range of addresses, lowest first. Not thread-safe.
class RangeAllocator {
 public:
  // With nothing to hand out, until something is released to it.
  RangeAllocator() = default;
  RangeAllocator(uint64_t base, uint64_t size) : size_(size), free_{{base, size}} {}

  // The address, or 0 if nothing fits. A hint is taken if it is free.
  uint64_t take(uint64_t size, uint64_t alignment, uint64_t hint = 0);
  void release(uint64_t address, uint64_t size);

  // Takes whatever is free of this range.
  void takeAll(uint64_t address, uint64_t size);
  // Releases all that is free in the other.
  void add(const RangeAllocator& other);

  bool isFree(uint64_t address, uint64_t size) const;
  bool isExhausted() const { return free_.empty(); }
  bool isUnused() const { return free_.size() == 1 && free_.begin()->second == size_; }

 private:
  using Gaps = std::map<uint64_t, uint64_t>;

  bool cut(Gaps::iterator gap, uint64_t address, uint64_t size);

  uint64_t size_ = 0;
  Gaps free_;
};

}  // namespace yonder
