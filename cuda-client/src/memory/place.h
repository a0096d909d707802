#pragma once

#include "session/call.h"

namespace yonder {

// Where one side of a copy or a fill lies.
struct Place {
  // Fails if the range starts in CUDA's memory and runs past its allocation, or has been freed.
  static Place of(Session& session, uint64_t address, uint64_t size) {
    if (Pinned* pinned = session.host.find(address)) {
      require(!pinned->freed && size <= pinned->address + pinned->size - address);
      return {address, false, pinned};
    }
    bool isDevice = session.device.find(address) != nullptr;
    require(isDevice ? session.device.holds(address, size)
                     : address != 0 && !session.range.isDevice(address) &&
                           !session.range.isHost(address));
    return {address, isDevice, nullptr};
  }

  bool isPageable() const { return !isDevice && pinned == nullptr; }

  uint64_t address;
  bool isDevice;
  Pinned* pinned;
};

}  // namespace yonder
