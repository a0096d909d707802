// Copies of contiguous bytes, between any two kinds of memory.
#pragma once

#include "memory/place.h"

namespace yonder {

enum class Timing { kAsynchronous, kSynchronous };

void transfer(Call& call, Stream& stream, const Place& to, const Place& from, uint64_t size,
              Timing timing);

inline void requireValid(SourceOrder order) {
  require(order >= SourceOrder::kStream && order <= SourceOrder::kAny);
}

// Makes one copy of a batch, so that its source is read when the order says.
void readInOrder(Call& call, Stream& stream, const Place& from, SourceOrder order,
                 const std::function<void()>& copy);

// Whether the client copies between these itself, once the stream is idle.
bool isCopiedOnHost(const Stream& stream, const Place& to, const Place& from, Timing timing);

// Before a copy that passes this many bytes through the worker's staging buffers.
void makeRoomToStage(Call& call, Stream& stream, uint64_t size);

// For pinned memory that is not exposed: whether earlier work may yet write the range, what a copy
// from it needs before, and what a copy to it needs after.
bool mayStillChange(Session& session, const Stream& stream, const Place& pinned, uint64_t size);
void fillMirror(Call& call, const Stream& stream, const Place& pinned, uint64_t size,
                bool mayChange);
void deliverMirror(Call& call, const Stream& stream, const Place& pinned, uint64_t size);

}  // namespace yonder
