#pragma once

#include "session/call.h"

namespace yonder {

// Checks what a texture reads, shares it if it is the host's, and gives it as a frame carries it:
// with an array's number for its handle, and nothing in the part of the union that is not used.
ResourceDescription describeResource(Call& call, const ResourceDescription& given);

}  // namespace yonder
