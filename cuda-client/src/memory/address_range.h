#pragma once

#include <cstdint>
#include <map>

namespace yonder {

// This process's part of the lease's addresses: device memory, then pinned memory. The worker
// reserves the same. Here the device's part stays inaccessible.
struct AddressRange {
  // An allocator with expandable segments reserves more than the card's size for each stream.
  static constexpr uint64_t kDeviceBytes = 4ULL << 40;
  static constexpr uint64_t kHostBytes = 256ULL << 30;

  // Throws Refusal if the addresses are taken.
  static AddressRange reserve(uint64_t part);

  uint64_t hostBase() const { return base + kDeviceBytes; }
  bool isDevice(uint64_t address) const { return address - base < kDeviceBytes; }
  bool isHost(uint64_t address) const { return address - hostBase() < kHostBytes; }

  uint64_t base;
};

// Puts zeroed memory into part of the range, or takes it out again.
bool commitPages(uint64_t address, uint64_t size);
void decommitPages(uint64_t address, uint64_t size);

// In a map by start address, the entry whose size reaches the address.
template <class Entry>
Entry* entryHolding(std::map<uint64_t, Entry>& entries, uint64_t address) {
  auto after = entries.upper_bound(address);
  if (after == entries.begin()) return nullptr;
  auto& [start, entry] = *std::prev(after);
  return address - start < entry.size ? &entry : nullptr;
}

}  // namespace yonder
