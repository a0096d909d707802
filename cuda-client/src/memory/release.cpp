#include "memory/release.h"

#include "memory/exposure.h"

namespace yonder {

void releaseMemory(Call& call, uint32_t /*context*/) {
  Session& session = call.session;
  session.device.freeAll(call);
  while (!session.host.all().empty()) unpin(call, session.host.all().begin()->second);
}

}  // namespace yonder
