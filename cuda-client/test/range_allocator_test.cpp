#include "memory/range_allocator.h"

#include <algorithm>
#include <random>
#include <vector>

#include "harness.h"

namespace yonder {
namespace {

// Neither is a multiple of the larger alignments.
constexpr uint64_t kBase = 1000;
constexpr uint64_t kSize = 500;

// A flag for each address.
class Model {
 public:
  uint64_t take(uint64_t size, uint64_t alignment, uint64_t hint) {
    uint64_t address = fits(hint, size, alignment) ? hint : 0;
    for (uint64_t next = kBase; address == 0 && next < kBase + kSize; next++) {
      if (fits(next, size, alignment)) address = next;
    }
    if (address != 0) mark(address, size, 1);
    return address;
  }

  void mark(uint64_t address, uint64_t size, char used) {
    std::fill_n(&used_[address - kBase], size, used);
  }

 private:
  bool fits(uint64_t address, uint64_t size, uint64_t alignment) const {
    if (address < kBase || address + size > kBase + kSize || address % alignment != 0) return false;
    const char* first = &used_[address - kBase];
    return std::find(first, first + size, 1) == first + size;
  }

  char used_[kSize]{};
};

TEST(theAllocatorAgreesWithAModel) {
  for (uint64_t seed = 1; seed <= 20; seed++) {
    std::mt19937_64 random(seed);
    RangeAllocator allocator(kBase, kSize);
    Model model;
    std::vector<std::pair<uint64_t, uint64_t>> live;
    for (int step = 0; step < 2000 || !live.empty(); step++) {
      if (step < 2000 && (live.empty() || random() % 5 < 3)) {
        uint64_t size = 1 + random() % 40;
        uint64_t alignment = uint64_t{1} << random() % 6;
        uint64_t hint = random() % 2 == 0 ? 0 : kBase - 20 + random() % (kSize + 40);
        uint64_t address = allocator.take(size, alignment, hint);
        EXPECT(address == model.take(size, alignment, hint));
        if (address != 0) live.emplace_back(address, size);
      } else {
        std::swap(live[random() % live.size()], live.back());
        allocator.release(live.back().first, live.back().second);
        model.mark(live.back().first, live.back().second, 0);
        live.pop_back();
      }
      EXPECT(allocator.isUnused() == live.empty());
    }
    EXPECT(allocator.take(kSize, 1) == kBase);
  }
}

TEST(extremeSizesAndAlignmentsDoNotWrapAround) {
  RangeAllocator allocator(kBase, kSize);
  EXPECT(allocator.take(0, 1) == 0);
  EXPECT(allocator.take(kSize + 1, 1) == 0);
  EXPECT(allocator.take(UINT64_MAX, 1, kBase + 1) == 0);
  EXPECT(allocator.take(1, uint64_t{1} << 63) == 0);
  EXPECT(allocator.isUnused());
  EXPECT(allocator.take(8, 1, UINT64_MAX - 3) == kBase);
}

}  // namespace
}  // namespace yonder
