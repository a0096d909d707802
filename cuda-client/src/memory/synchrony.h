// What a synchronous copy or fill waits for, besides its own stream's earlier work.
#pragma once

#include "memory/place.h"

namespace yonder {

// Whether it returns only when the device has done with this memory. An array has the address 0.
bool makesCallWait(Session& session, const Place& place);

// A copy with another context's memory comes after the work in that context's legacy stream.
void awaitOtherContexts(Call& call, const Place& to, const Place& from);

}  // namespace yonder
