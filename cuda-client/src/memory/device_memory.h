#pragma once

#include <map>
#include <optional>

#include "base/bytes.h"
#include "memory/address_range.h"
#include "memory/range_allocator.h"

namespace yonder {

class Call;

// Device memory that copies may use.
struct DeviceRegion {
  enum class Origin { kAllocated, kMapped, kGlobal };

  uint64_t address;
  uint64_t size;
  Origin origin;
  uint64_t bufferId;
  // The module or library of a global.
  uint32_t owner = 0;
  bool reachedKernel = false;
};

// Chooses every device address, and knows what is at each. Under the session's lock.
class DeviceMemory {
 public:
  static constexpr uint64_t kGranuleBytes = 2 << 20;

  explicit DeviceMemory(AddressRange range) : addresses_(range.base, AddressRange::kDeviceBytes) {}

  uint64_t allocate(Call& call, uint64_t size);

  // No work may still use it.
  void free(Call& call, const DeviceRegion& allocation);
  void freeAll(Call& call);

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

  // Whether one allocation, or adjoining mappings, hold all of the range.
  bool holds(uint64_t address, uint64_t size);

 private:
  struct Reservation {
    uint64_t address;
    uint64_t size;
  };

  uint64_t back(Call& call, uint64_t size);
  void unback(Call& call, uint64_t address, uint64_t size);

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
