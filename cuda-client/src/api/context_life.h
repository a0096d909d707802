#pragma once

#include <mutex>

#include "session/call.h"

namespace yonder {

// Held while a context begins or ends, and taken before the session's lock. Recursive, since the
// runtime's destructors call the driver.
std::unique_lock<std::recursive_mutex> lockContextLives();

// Takes a free number, and makes its context active.
uint32_t beginContext(Call& call, uint32_t flags);

uint32_t validContextFlags(uint32_t flags);

// Gives the worker's context the largest of each limit that an active context has.
void applyLimits(Call& call);

}  // namespace yonder
