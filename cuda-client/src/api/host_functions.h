// The program's functions that streams and graphs run.
#pragma once

#include "session/call.h"

namespace yonder {

void comeAfterCallback(Session& session, Stream& stream, uint64_t callback);

// In a stream that is not being captured.
void runOnce(Call& call, Stream& stream, Callbacks::Function function, void* data);

// What a graph's node holds in place of the function, and the reverse.
uint64_t tokenOf(Session& session, HostNodeParameters host);
HostNodeParameters hostFunctionOf(Session& session, uint64_t token);

// After a fault no stream runs, but cuStreamAddCallback promises a call with the error. No lock may
// be held.
void failStreamCallbacks(Result result);

}  // namespace yonder
