#pragma once

#include <array>
#include <map>

#include "session/call.h"

namespace yonder {

// Of an array or a mipmapped array.
struct ArrayState : ObjectState {
  // Part of a sparse array: its kind, level and layer, then where it starts and ends in three axes.
  using Region = std::array<uint64_t, 9>;

  struct Mapping {
    // Among the array's regions. A checkpoint keeps the last frame with each.
    int32_t number;
    // The tile pool that some of the region may still be mapped to, or 0.
    uint32_t physical = 0;
  };

  void onForget(Call& call) override;

  uint32_t flags = 0;
  bool destroyed = false;
  std::map<Region, Mapping> mappings;
};

}  // namespace yonder
