#pragma once

#include "session/call.h"

namespace yonder {

// Has the mirror take a range of pinned memory as it is when the stream gets there. Straight after
// a callback, which is how programs fill a staging buffer, the bytes travel with its answer.
inline void fetchInOrder(Call& call, const Stream& stream, uint64_t address, uint64_t size) {
  const Session& session = call.session;
  uint64_t othersWorkAt = !stream.isBlocking() ? 0
                          : stream.isLegacy()  ? session.blockingWorkAt
                                               : session.legacyWorkAt;
  uint64_t token = stream.endsWithCallback;
  if (token != 0 && token == stream.afterCallback && othersWorkAt < stream.workAt) {
    call.append(frames::yoFetchAfter{token, address, size, stream.id});
  } else {
    call.append(frames::yoFetch{address, size, stream.id});
  }
}

}  // namespace yonder
