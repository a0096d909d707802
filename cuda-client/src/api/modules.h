#pragma once

#include <vector>

#include "session/call.h"

namespace yonder {

// Asks for the function's name and parameters, the first time.
const Function::Description& describe(Call& call, Function& function);

std::vector<Handle> functionsOf(Call& call, Handle module);

}  // namespace yonder
