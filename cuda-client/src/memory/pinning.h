// Making and ending the worker's mirrors of host memory.
#pragma once

#include "session/call.h"

namespace yonder {

// New zeroed memory, which the program and the device have at one address.
Pinned& pinNew(Call& call, Pinned::Origin origin, uint64_t size);

// Memory that the program has already. The device gets another address for it.
Pinned& pinExisting(Call& call, Pinned::Origin origin, uint64_t host, uint64_t size);

// Any kernel may use this memory, which nothing has written yet.
void exposeNew(Call& call, Pinned& pinned);

// Whether the user wants that for all pinned memory.
bool exposesAllPinned();

// Leaves the program's bytes alone from now on.
void detach(Call& call, Pinned& pinned);

// Frees the mirror, and the memory if it was new. No work may still use it.
void unpin(Call& call, Pinned& pinned);

}  // namespace yonder
