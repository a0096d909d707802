// Waits and queries. Each returns at once if nothing was sent since the last that covered it.
// A query that finds work pending leaves a watch, and is then repeated without a round trip.
#pragma once

#include "session/call.h"

namespace yonder {

enum class Patience { kWait, kQuery };

// These return CUDA_SUCCESS or, for a query, CUDA_ERROR_NOT_READY. They fail with anything else.
Result awaitStream(Call& call, Stream& stream, Patience patience = Patience::kWait);
Result awaitEvent(Call& call, Event& event, Patience patience);
void awaitContext(Call& call);

// Just before the frame that records the event.
void noteRecord(Session& session, Event& event);

// Frees something once no work can use it. A wait for the whole context would break open captures,
// so with any the free is put off until the last has ended.
void freeWhenIdle(Call& call, std::function<void(Call&)> free);
void runDeferredFrees(Call& call);

// Under CUDA_LAUNCH_BLOCKING, waits for the work that was just submitted.
void blockIfAsked(Call& call, Stream& stream);

}  // namespace yonder
