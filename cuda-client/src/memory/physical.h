#pragma once

#include "session/call.h"

namespace yonder {

// Memory from cuMemCreate. The worker's handle lives as long as any mapping does, so that the
// program can have its own back.
struct Physical : ObjectState {
  AllocationProperties properties{};
  uint64_t size = 0;
  uint64_t blockId = 0;
  uint64_t references = 1;
  // At addresses, and into arrays.
  uint64_t mappings = 0;
  // Its one mapping allows the host access.
  bool openToHost = false;
};

Object& findPhysical(Call& call, Handle handle);
void releaseIfUnused(Call& call, Object& object);
void dropMapping(Call& call, uint32_t physical);

}  // namespace yonder
