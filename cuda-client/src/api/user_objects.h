// User objects never reach the worker. A handle lasts while the program or a graph has a reference,
// and the destructor runs once every exec and launch has let go too.
#pragma once

#include "api/graph_state.h"

namespace yonder {

void retainUserObject(Call& call, uint32_t id, uint64_t count);
void releaseUserObject(Call& call, uint32_t id, uint64_t count);
UserObject userObject(Call& call, uint32_t id);

// After a launch of an exec that has user objects.
void holdForLaunch(Call& call, ExecState& exec, const Stream& stream);

// The exec lets go of its user objects, which its launches so far keep until they have ended.
void releaseAfterLaunches(Call& call, ExecState& exec);

}  // namespace yonder
