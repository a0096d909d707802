// With no journal, a client on its node's machine maps the very pages that its worker pins.
#pragma once

#include "session/call.h"

namespace yonder {

// The file that holds them, each at its offset in the range of host addresses; or null. The first
// call decides for good, and may await a reply.
const SharedFile* sharedPages(Call& call);

}  // namespace yonder
