#include "memory/transfers.h"

#include "memory/exposure.h"
#include "memory/synchrony.h"
#include "session/fetches.h"
#include "session/waits.h"

namespace yonder {
namespace {

// Copies.java and StagingBuffers.java have the same two numbers.
constexpr uint64_t kInlineBytes = 64 << 10;
constexpr uint64_t kStagingBytes = 16 << 20;

// A copy with a mirror goes in such pieces, so that the device and the network work at once.
constexpr uint64_t kPieceBytes = 8 << 20;

template <class Step>
void inSteps(uint64_t size, uint64_t most, Step step) {
  for (uint64_t offset = 0; offset < size; offset += most) {
    step(offset, std::min(most, size - offset));
  }
}

template <class Step>
void inChunks(uint64_t size, Step step) {
  inSteps(size, kChunkBytes, step);
}

// With a journal, a frame may be needed again after the worker has taken it and the call has ended.
bool mayLend(const Session& session) { return !session.link.isJournaled(); }

void upload(Call& call, Stream& stream, const Place& to, uint64_t from, uint64_t size, bool waits) {
  Link& link = call.session.link;
  if (size > kInlineBytes) makeRoomToStage(call, stream, size);
  shareWithData(call, {pointerTo(from), size});
  uint64_t target = addressForCopy(call, &stream, to, size, true);
  // A very large copy starts on an idle stream, so to wait for it is to wait for nothing else.
  bool lends = mayLend(call.session) && !thisThread.inCallback && (waits || size > kStagingBytes);
  uint64_t start = link.position();
  uint64_t end = UINT64_MAX;
  try {
    inChunks(size, [&](uint64_t offset, uint64_t length) {
      call.append(WithPayload<frames::yoUpload>{{target + offset, stream.id, {}},
                                                {pointerTo(from + offset), length},
                                                lends ? Source::kLent : Source::kCopied});
    });
    end = link.position();
    if (lends) awaitStream(call, stream);
  } catch (...) {
    // The buffer is the program's again.
    if (lends) link.recall(start, end);
    throw;
  }
}

void download(Call& call, Stream& stream, uint64_t to, uint64_t from, uint64_t size) {
  Session& session = call.session;
  makeRoomToStage(call, stream, size);
  uint64_t first = session.link.nextSequence();
  uint64_t end = first + (size + kChunkBytes - 1) / kChunkBytes;
  try {
    inChunks(size, [&](uint64_t offset, uint64_t length) {
      session.host.expectDelivery(session.link.nextSequence(), to + offset, length);
      call.hold(frames::yoDownload{from + offset, length, stream.id});
    });
    awaitStream(call, stream);
  } catch (...) {
    // The buffer is the program's again.
    session.host.cancelDeliveries(first, end);
    throw;
  }
}

bool isUnexposed(const Place& place) {
  return place.pinned != nullptr && place.pinned->travelsWithCopies();
}

void submit(Call& call, Stream& stream, const Place& to, const Place& from, uint64_t size,
            bool waits) {
  if (to.isDevice && from.isDevice) {
    call.append(frames::cuMemcpyDtoDAsync_v2{to.address, from.address, size, stream.id});
    return;
  }
  auto copyPiece = [&](uint64_t offset, uint64_t length) {
    call.append(
        frames::cuMemcpyAsync{to.address + offset, from.address + offset, length, stream.id});
  };
  if (!stream.capture) {
    if (from.isPageable()) return upload(call, stream, to, from.host, size, waits);
    if (to.isPageable()) return download(call, stream, to.host, from.address, size);
    if (isUnexposed(from) && to.isDevice) {
      // That may expose the source itself.
      shareWithData(call, {pointerTo(from.host), size});
    }
    if (isUnexposed(from) && to.isDevice) {
      bool mayChange = mayStillChange(call.session, stream, from, size);
      return inSteps(size, kPieceBytes, [&](uint64_t offset, uint64_t length) {
        fillMirror(call, stream, from + offset, length, mayChange);
        copyPiece(offset, length);
      });
    }
    if (isUnexposed(to) && from.isDevice) {
      return inSteps(size, kPieceBytes, [&](uint64_t offset, uint64_t length) {
        copyPiece(offset, length);
        deliverMirror(call, stream, to + offset, length);
      });
    }
  }
  uint64_t source = addressForCopy(call, &stream, from, size, false);
  uint64_t destination = addressForCopy(call, &stream, to, size, true);
  call.append(frames::cuMemcpyAsync{destination, source, size, stream.id});
}

}  // namespace

void transfer(Call& call, Stream& stream, const Place& to, const Place& from, uint64_t size,
              Timing timing) {
  Session& session = call.session;
  if (timing == Timing::kSynchronous) awaitOtherContexts(call, to, from);
  bool waits = timing == Timing::kSynchronous &&
               (makesCallWait(session, to) || makesCallWait(session, from));
  if (waits && stream.capture) fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  if (isCopiedOnHost(stream, to, from, timing)) {
    awaitStream(call, stream);
    std::memmove(pointerTo(to.host), pointerTo(from.host), size);
    return;
  }
  // A synchronous copy reads its source after the stream's callbacks, which may write it.
  if (waits && from.isPageable() && session.callbacks.mayPrecede(stream.afterCallback)) {
    awaitStream(call, stream);
  }
  submit(call, stream, to, from, size, waits);
  if (waits) awaitStream(call, stream);
  blockIfAsked(call, stream);
}

void readInOrder(Call& call, Stream& stream, const Place& from, SourceOrder order,
                 const std::function<void()>& copy) {
  if (stream.capture) {
    if (order == SourceOrder::kDuringCall) refuse("with a source that a graph may read only now");
    return copy();
  }
  if (order == SourceOrder::kStream && from.isPageable() &&
      call.session.callbacks.mayPrecede(stream.afterCallback)) {
    awaitStream(call, stream);
  }
  copy();
  if (order == SourceOrder::kDuringCall && !from.isPageable()) awaitStream(call, stream);
}

// Managed memory counts as the device's, so a copy with it need not wait.
bool isCopiedOnHost(const Stream& stream, const Place& to, const Place& from, Timing timing) {
  return !to.isDevice && !from.isDevice && !stream.capture &&
         (timing == Timing::kSynchronous || to.isPageable() ||
          !(to.isManaged() || from.isManaged()));
}

// When its staging buffers run out, the worker can do nothing but wait for them. That must not be
// behind work that another thread has yet to unblock, so such a copy starts on an idle stream.
void makeRoomToStage(Call& call, Stream& stream, uint64_t size) {
  if (size > kStagingBytes || call.session.callbacks.mayPrecede(stream.afterCallback)) {
    awaitStream(call, stream);
  }
}

// The device reads a pinned source when the stream gets there. That is the same as reading it now,
// unless a callback or an earlier copy may still write it.
bool mayStillChange(Session& session, const Stream& stream, const Place& pinned, uint64_t size) {
  return session.callbacks.mayPrecede(stream.afterCallback) ||
         session.host.awaitsDelivery(pinned.host, size);
}

void fillMirror(Call& call, const Stream& stream, const Place& pinned, uint64_t size,
                bool mayChange) {
  pinned.pinned->pristine = false;
  // It may not change until the copy has ended, and only a wait frees it. The program can free
  // registered memory after an error.
  bool lends = mayLend(call.session) && pinned.pinned->origin == Pinned::Origin::kAllocated;
  inChunks(size, [&](uint64_t offset, uint64_t length) {
    Place chunk = pinned + offset;
    if (mayChange) {
      fetchInOrder(call, stream, chunk.address, length);
    } else {
      call.append(WithPayload<frames::yoHostWrite>{{chunk.address, {}},
                                                   {pointerTo(chunk.host), length},
                                                   lends ? Source::kLent : Source::kCopied});
    }
  });
}

void deliverMirror(Call& call, const Stream& stream, const Place& pinned, uint64_t size) {
  Session& session = call.session;
  pinned.pinned->pristine = false;
  inChunks(size, [&](uint64_t offset, uint64_t length) {
    session.host.expectDelivery(session.link.nextSequence(), pinned.host + offset, length);
    call.append(frames::yoDeliver{pinned.address + offset, length, stream.id});
  });
}

}  // namespace yonder
