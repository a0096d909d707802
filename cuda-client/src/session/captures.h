// The driver's rules for what may happen while streams are being captured. The worker captures in
// relaxed mode, so they are applied here. A broken rule invalidates the captures that it concerns.
#pragma once

#include "session/call.h"

namespace yonder {

void checkCaptureAllowsWork(Session& session, Stream& stream);

// For calls that the driver holds unsafe, such as allocations and waits.
void checkCaptureAllowsUnsafeCall(Session& session);

// Whether the legacy stream would wait for a stream that is being captured.
bool isBlockingStreamCaptured(Session& session);

[[noreturn]] void invalidate(Capture& capture, Result result);

// Ends the capture that began on this stream. If it fails, or is discarded, so is a graph it made.
Result endCapture(Call& call, Stream& origin, bool discard);

}  // namespace yonder
