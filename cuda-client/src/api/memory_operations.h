#pragma once

#include "session/call.h"

namespace yonder {

// Checks a batch, shares the host memory that it uses, and gives it as a frame carries it. A null
// stream stands for a graph's node.
std::vector<MemoryOperation> describeOperations(Call& call, const Stream* stream,
                                                const MemoryOperation* operations, uint32_t count);

}  // namespace yonder
