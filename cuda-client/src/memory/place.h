#pragma once

#include "session/call.h"

namespace yonder {

// Fails unless adjoining mappings hold the range, and the host can access them all.
void requireOpenMappings(Session& session, uint64_t address, uint64_t size);

// Where one side of a copy or a fill lies.
struct Place {
  // Fails if the range starts in CUDA's memory and runs past its allocation, has been freed, or
  // does not allow the access.
  static Place of(Session& session, uint64_t address, uint64_t size,
                  MemoryAccess access = kAccessRead) {
    if (Pinned* pinned = session.host.find(address)) {
      uint64_t offset = pinned->offsetOf(address);
      require(!pinned->freed);
      if (size > pinned->size - offset) requireOpenMappings(session, address, size);
      require(access == kAccessRead || !pinned->isReadOnly());
      return {pinned->device + offset, false, pinned, pinned->host + offset};
    }
    bool isDevice = session.device.find(address) != nullptr;
    require(isDevice ? session.device.holds(address, size, access)
                     : address != 0 && !session.range.isDevice(address) &&
                           !session.range.isHost(address));
    if (isDevice && session.host.anyElsewhere() &&
        session.host.findElsewhere(address, size) != nullptr) {
      requireOpenMappings(session, address, size);
    }
    return {address, isDevice, nullptr, address};
  }

  bool isPageable() const { return !isDevice && pinned == nullptr; }
  bool isManaged() const { return pinned != nullptr && pinned->isManaged(); }

  Place operator+(uint64_t offset) const {
    return {address + offset, isDevice, pinned, host + offset};
  }

  // For frames, and for the program.
  uint64_t address;
  bool isDevice;
  Pinned* pinned;
  uint64_t host;
};

// For work that uses the range where it lies. Checks it, shares it if it is the host's, and
// returns its address on the device. A null stream stands for a graph's node.
uint64_t addressForWork(Call& call, const Stream* stream, uint64_t address, uint64_t size);

// The same for a side of a copy. In a graph it may be pageable, and then this may await a reply.
uint64_t addressForCopy(Call& call, const Stream* stream, const Place& place, uint64_t size,
                        bool written);

}  // namespace yonder
