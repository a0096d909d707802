// The host's access to physical memory that is located on the host. The memory itself is the
// node's. While the program may touch a mapping of it, it has pages of its own there, which are
// exposed.
#pragma once

#include "session/call.h"

namespace yonder {

// Each does nothing if the mapping is in that state already, and may await a reply.
void openToHost(Call& call, DeviceRegion mapping, MemoryAccess access);
void closeToHost(Call& call, DeviceRegion mapping);

// What the host may do at an address in a mapping.
MemoryAccess hostAccessAt(Session& session, uint64_t address);

}  // namespace yonder
