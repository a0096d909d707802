#include "memory/range_allocator.h"

#include <algorithm>

#include "base/bytes.h"

namespace yonder {

uint64_t RangeAllocator::take(uint64_t size, uint64_t alignment, uint64_t hint) {
  if (auto after = free_.upper_bound(hint); after != free_.begin() && hint % alignment == 0) {
    if (cut(std::prev(after), hint, size)) return hint;
  }
  for (auto gap = free_.begin(); gap != free_.end(); ++gap) {
    uint64_t address = roundUp(gap->first, alignment);
    if (cut(gap, address, size)) return address;
  }
  return 0;
}

void RangeAllocator::takeAll(uint64_t address, uint64_t size) {
  while (true) {
    auto after = free_.lower_bound(address + size);
    if (after == free_.begin()) return;
    auto gap = std::prev(after);
    uint64_t from = std::max(address, gap->first);
    uint64_t to = std::min(address + size, gap->first + gap->second);
    if (from >= to) return;
    cut(gap, from, to - from);
  }
}

void RangeAllocator::add(const RangeAllocator& other) {
  for (auto [address, size] : other.free_) release(address, size);
}

bool RangeAllocator::isFree(uint64_t address, uint64_t size) const {
  auto after = free_.upper_bound(address);
  if (after == free_.begin()) return false;
  auto [start, length] = *std::prev(after);
  return address + size <= start + length;
}

bool RangeAllocator::cut(Gaps::iterator gap, uint64_t address, uint64_t size) {
  auto [start, length] = *gap;
  if (address < start || size == 0 || size > length || address - start > length - size)
    return false;
  free_.erase(gap);
  if (address > start) free_[start] = address - start;
  if (address + size < start + length) free_[address + size] = start + length - address - size;
  return true;
}

void RangeAllocator::release(uint64_t address, uint64_t size) {
  if (auto next = free_.find(address + size); next != free_.end()) {
    size += next->second;
    free_.erase(next);
  }
  if (auto after = free_.upper_bound(address); after != free_.begin()) {
    auto& [start, length] = *std::prev(after);
    if (start + length == address) {
      length += size;
      return;
    }
  }
  free_[address] = size;
}

}  // namespace yonder
