#pragma once

#include "session/objects.h"

namespace yonder {

// Memory from cuMemCreate. The worker's handle lives as long as any mapping does, so that the
// program can have its own back.
struct Physical : ObjectState {
  AllocationProperties properties{};
  uint64_t size = 0;
  uint64_t blockId = 0;
  uint64_t references = 1;
  uint64_t mappings = 0;
};

}  // namespace yonder
