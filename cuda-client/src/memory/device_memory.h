#pragma once

#include <map>
#include <optional>
#include <ranges>

#include "api/memory_abi.h"
#include "base/bytes.h"
#include "memory/address_range.h"
#include "memory/range_allocator.h"

namespace yonder {

class Call;

// Device memory that copies may use.
struct DeviceRegion {
  enum class Origin { kAllocated, kMapped, kGlobal, kPooled, kImported };

  uint64_t address;
  uint64_t size;
  Origin origin;
  uint64_t bufferId;
  // The handle of a global's module or library, of a mapping's physical memory, or of a pool.
  uint32_t owner = 0;
  // The number of the context that it was made in.
  uint32_t context = 0;
  MemoryAccess access = kAccessReadWrite;
  bool reachedKernel = false;
  bool syncMemops = false;
  bool exported = false;
};

// Chooses every device address, and knows what is at each. Under the session's lock.
class DeviceMemory {
 public:
  static constexpr uint64_t kGranuleBytes = 2 << 20;

  explicit DeviceMemory(AddressRange range) : addresses_(range.base, AddressRange::kDeviceBytes) {}

  uint64_t allocate(Call& call, uint64_t size);

  // No work may still use it.
  void free(Call& call, const DeviceRegion& allocation);
  void freeAll(Call& call, uint32_t context);

  // Whole granules with memory behind them, or 0 if there is not enough.
  uint64_t tryBack(Call& call, uint64_t size);
  void unback(Call& call, uint64_t address, uint64_t size);
  // The granules that an allocation lies in.
  static std::pair<uint64_t, uint64_t> granulesOf(const DeviceRegion& region);

  // Addresses for the program's own mappings, or 0.
  uint64_t reserve(uint64_t size, uint64_t alignment, uint64_t hint);
  bool unreserve(uint64_t address, uint64_t size);
  bool isReserved(uint64_t address, uint64_t size);
  std::pair<uint64_t, uint64_t> rangeOf(const DeviceRegion& region);

  void add(const DeviceRegion& region);
  void remove(uint64_t address, uint64_t size);
  void removeGlobalsOf(uint32_t owner);

  // Tells the worker of each global whose address is in these bytes, which are bound for the
  // device. Another worker would have it at another address.
  void noteUseOfGlobals(Call& call, Bytes bytes);
  DeviceRegion* find(uint64_t address) { return entryHolding(regions_, address); }

  // Whether one allocation, or adjoining mappings, hold all of the range and allow this.
  bool holds(uint64_t address, uint64_t size, MemoryAccess access);

  // The regions that start in the range.
  auto within(uint64_t address, uint64_t size) {
    return std::ranges::subrange(regions_.lower_bound(address),
                                 regions_.lower_bound(address + size)) |
           std::views::values;
  }

 private:
  struct Reservation {
    uint64_t address;
    uint64_t size;
  };

  uint64_t back(Call& call, uint64_t size);

  RangeAllocator addresses_;
  // All globals lie between these.
  uint64_t lowestGlobal_ = UINT64_MAX;
  uint64_t highestGlobal_ = 0;
  std::map<uint64_t, DeviceRegion> regions_;
  std::map<uint64_t, Reservation> reservations_;
  // Granules that small allocations share.
  std::map<uint64_t, RangeAllocator> granules_;
};

}  // namespace yonder
