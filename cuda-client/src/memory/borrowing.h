// Pageable memory that a graph copies. It gets a mirror, so that each launch reads and writes it
// anew, but to the program it stays pageable. The loan lasts until no graph is left.
#pragma once

#include "session/call.h"

namespace yonder {

// It may await a reply.
Pinned& borrow(Call& call, uint64_t address, uint64_t size, bool written);

// Before a graph launch. Two mirrors of the same bytes agree only through the host, so if there
// are such, this waits for earlier graphs.
void awaitOverlappingLoans(Call& call);

// After a graph or an exec has gone.
void returnUnusedLoans(Call& call);

}  // namespace yonder
