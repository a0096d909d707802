#pragma once

#include "session/call.h"

namespace yonder {

// The default streams are those of the current context.
inline uint32_t contextOf(const Stream& stream) {
  return stream.isLegacy() || stream.context == kNoContext ? thisThread.context : stream.context;
}

int32_t clampPriority(Call& call, int32_t priority);

}  // namespace yonder
