#pragma once

#include "session/call.h"

namespace yonder {

// Frees the memory that ends with a context. No work may still use it.
void releaseMemory(Call& call, uint32_t context);

}  // namespace yonder
