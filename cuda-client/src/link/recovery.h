#pragma once

#include "gateway/gateway.h"

namespace yonder {

// Gets a new worker for a journaled client, and says so if that takes long. It goes on for as long
// as the gateway is waiting for a GPU, and for ten minutes while nothing answers. Throws Refusal.
Lanes findNewWorker(Placement& placement);

}  // namespace yonder
