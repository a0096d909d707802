// __managed__ variables. Kernels use the driver's variable, at the driver's address. The program
// gets memory at that same address, which is exposed with the variable as its mirror.
#pragma once

#include "session/call.h"

namespace yonder {

// Returns the address for the program. It is another only if this process has no room at the
// variable's own.
uint64_t shareVariable(Call& call, uint32_t owner, uint64_t address, uint64_t size);

// Shares a global that the program has looked up, if it is managed.
void shareIfManaged(Call& call, uint32_t owner, uint64_t address, uint64_t size);

// Its module or library is being unloaded.
void forgetVariablesOf(Call& call, uint32_t owner);

}  // namespace yonder
