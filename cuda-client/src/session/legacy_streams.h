// Each context has a legacy stream, which waits for the context's blocking streams as they wait for
// it. The worker's driver keeps that order for the primary context. To it, all streams of any other
// context are non-blocking, and the client orders them with events.
#pragma once

#include "session/call.h"

namespace yonder {

// These are made on first use. The second is for a current context that is not the primary.
Stream& legacyStreamOf(Call& call, uint32_t context);
Stream& threadStreamInContext(Call& call);

// The rest is for streams that the client orders.

// Before work.
void orderWithLegacy(Call& call, Stream& stream);
// Whether the blocking streams that a legacy stream would wait for are idle. It orders nothing.
Result queryBlockingStreams(Call& call, Stream& legacy);
// The stream, if it still exists, has work that the others have not been made to wait for.
void noteOrderedWork(Session& session, uint32_t stream);
// Before the stream is destroyed, since its work goes on.
void bequeathOrder(Call& call, Stream& stream);

}  // namespace yonder
