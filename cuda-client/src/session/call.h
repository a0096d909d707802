#pragma once

#include <algorithm>
#include <mutex>
#include <span>

#include "frames.h"
#include "session/failure.h"
#include "session/frame_traits.h"
#include "session/session.h"

namespace yonder {

enum class Needs { kInit, kContext };

// An argument that is a structure or an array.
inline Bytes structureAt(const void* pointer, int32_t size) {
  require(size == 0 || (size > 0 && pointer != nullptr));
  return {pointer, static_cast<size_t>(size)};
}

// A result that is a structure, which the caller may not want.
// Where it is inlined, GCC 12 takes the body for a short string, and warns.
[[gnu::noinline]] inline void readStructure(const Reply& reply, size_t slot, void* target,
                                            size_t size) {
  if (reply.body.size() < 8 * slot + size) throw ProtocolError("the worker's reply is too short");
  if (target != nullptr) reply.body.copy(static_cast<char*>(target), size, 8 * slot);
}

// One driver call's hold on the session. The lock is let go while a reply is awaited, so other
// threads' calls may come in between; nothing else lets it go.
class Call {
 public:
  explicit Call(Needs needs);

  Session& session;

  // Handles. Each fails with the driver's code for one that is not live.
  Object& findExact(Handle handle, Kind kind) const;
  // For a library or a kernel, gives its instance in the current context, which it may await.
  Object& find(Handle handle, Kind kind);
  Event& findEvent(Handle handle) const {
    return static_cast<Event&>(findExact(handle, Kind::kEvent));
  }
  Function& findFunction(Handle handle) {
    return static_cast<Function&>(find(handle, Kind::kFunction));
  }
  Stream& findStream(Handle handle);
  // For work: also applies the rules of capture, and the legacy stream's implicit order.
  Stream& submitTo(Handle handle);
  // In the context of that number.
  Stream& createStream(uint32_t flags, int32_t priority, uint32_t context = thisThread.current);
  void forget(uint32_t id);
  void noteGlobal(const Reply& reply, uint32_t owner);

  // Never waits.
  template <class Frame>
  void append(const Frame& frame) {
    account(frame);
    thisThread.travel = std::max(thisThread.travel, Travel::kPosted);
    session.link.post(frame);
  }

  // For a frame that an awaited one follows at once: they leave in one packet.
  template <class Frame>
  void hold(const Frame& frame) {
    account(frame);
    session.link.make(frame);
  }

  // Waits only under CUDA_LAUNCH_BLOCKING.
  template <class Frame>
  void post(const Frame& frame) {
    if (session.awaitsEverything) {
      await(frame);
    } else {
      append(frame);
    }
  }

  template <class Frame>
  Reply tryAwait(const Frame& frame) {
    Link::Waiter waiter;
    request(frame, waiter);
    finish({&waiter, 1});
    return std::move(waiter.reply);
  }

  template <class Frame>
  Reply await(const Frame& frame) {
    Reply reply = tryAwait(frame);
    check(reply.result);
    return reply;
  }

  // A wait or a query. It is no work itself.
  template <class Frame>
  Result awaitCompletion(const Frame& frame) {
    Link::Waiter waiter;
    session.link.request(frame, waiter);
    finish({&waiter, 1});
    return waiter.reply.result;
  }

  // Lets other threads have the lock and the core, for a call that a program repeats in a loop.
  void yield();

  // Awaited the first time that the subject, with its present settings, is asked this.
  template <class Frame>
  Reply ask(uint32_t subject, const Frame& frame) {
    std::shared_ptr<Memo> memo = session.objects.at(subject).memo();
    Memo::makeKey(session.scratchKey, frame, memo->state());
    if (const Reply* known = memo->find(session.scratchKey)) return *known;
    std::string key = session.scratchKey;
    if constexpr (AsksAttribute<Frame>) {
      learnAttributes(subject, *memo, frame);
      if (const Reply* known = memo->find(key)) return *known;
    }
    Reply reply = await(frame);
    memo->remember(key, reply);
    return reply;
  }

  // Posted if the driver has accepted a call of the same shape, and else awaited. The shape is a
  // frame that leaves out whatever cannot make the call fail.
  template <class Frame, class Shape>
  void postIfAccepted(Object& subject, const Frame& frame, const Shape& shape) {
    Memo::makeKey(session.scratchKey, shape, subject.memo()->state());
    if (subject.memo()->has(session.scratchKey)) return post(frame);
    std::shared_ptr<Memo> memo = subject.memo();
    std::string key = session.scratchKey;
    memo->remember(key, await(frame));
  }

  // `value` is a field of the frame.
  template <class Frame, class Value>
  void set(uint32_t subject, Frame& frame, Value& value) {
    std::shared_ptr<Memo> memo = session.objects.at(subject).memo();
    Value wanted = std::exchange(value, 0);
    std::string setting;
    Memo::makeKey(setting, frame, 0);
    value = wanted;
    if (memo->isSet(setting, wanted)) return;
    postIfAccepted(session.objects.at(subject), frame, frame);
    memo->set(setting, wanted);
  }

  // In these, `id` is the frame's field for the new handle.
  template <class Frame>
  Handle createPosted(Frame& frame, uint32_t& id, Kind kind, uint32_t owner) {
    id = session.objects.create(kind, owner).id;
    post(frame);
    return session.objects.handleOf(id);
  }

  template <class Frame>
  Handle createAwaited(Frame& frame, uint32_t& id, Kind kind, uint32_t owner,
                       Reply* whatever = nullptr) {
    id = session.objects.create(kind, owner).id;
    Reply reply = tryAwait(frame);
    give(whatever, reply);
    if (reply.result != CUDA_SUCCESS) forget(id);
    check(reply.result);
    return session.objects.handleOf(id);
  }

  // Bytes that may not fit one reply. Each reply has their total size, and then a piece.
  template <class Frame>
  std::string awaitPieces(Frame frame) {
    std::string bytes;
    for (uint64_t total = 1; bytes.size() < total;) {
      frame.offset = bytes.size();
      Reply reply = await(frame);
      total = reply.next();
      std::string_view piece = reply.nextString();
      if (piece.empty()) break;
      bytes += piece;
    }
    return bytes;
  }

  // A look-up: the same question gets the same handle. The driver loads a function that is looked
  // up, so its description comes in the same round trip, unless it is only being listed.
  template <class Frame>
  Handle createOnce(Frame& frame, uint32_t& id, Kind kind, uint32_t owner, bool listing = false) {
    std::shared_ptr<Memo> memo = session.objects.at(owner).memo();
    std::string key;
    Memo::makeKey(key, frame, 0);
    if (!memo->found.contains(key)) {
      if (kind == Kind::kFunction && !listing) {
        createDescribed(frame, id, owner);
      } else {
        createAwaited(frame, id, kind, owner);
      }
      memo->found.emplace(key, id);
    }
    return session.objects.handleOf(memo->found.at(key));
  }

 private:
  template <class Frame>
  void account(const Frame& frame) {
    if constexpr (Withdraws<Frame>) session.withdrawals++;
    if constexpr (OneOf<Frame, frames::cuEventDestroy_v2>) {
      const auto& event = static_cast<const Event&>(session.objects.at(frame.event));
      if (event.recordedByGraph || event.awaitedByGraph) session.withdrawals++;
    }
    if constexpr (!Bookkeeping<Frame>) {
      session.workMark++;
      if constexpr (requires { frame.stream; }) noteWorkOn(frame.stream, callbackOf(frame));
      if (uint32_t edited = editedBy(frame); edited != 0) session.objects.revise(edited);
    }
  }

  template <class Frame>
  void request(const Frame& frame, Link::Waiter& waiter) {
    account(frame);
    session.link.request(frame, waiter);
  }

  template <class Frame>
  void createDescribed(Frame& frame, uint32_t& id, uint32_t owner) {
    id = session.objects.create(Kind::kFunction, owner).id;
    std::array<Link::Waiter, 2> waiters;
    request(frame, waiters[0]);
    request(frames::yoDescribeFunction{id}, waiters[1]);
    finish(waiters);
    if (waiters[0].reply.result != CUDA_SUCCESS) forget(id);
    check(waiters[0].reply.result);
    noteDescription(id, waiters[1].reply);
  }

  // One round trip for every attribute, and for the description that a launch will need.
  template <class Frame>
  void learnAttributes(uint32_t function, Memo& memo, Frame frame) {
    constexpr int32_t kAttributes = 16;
    if (frame.attribute < 0 || frame.attribute >= kAttributes) return;
    std::array<Link::Waiter, kAttributes + 1> waiters;
    std::array<std::string, kAttributes> keys;
    for (frame.attribute = 0; frame.attribute < kAttributes; frame.attribute++) {
      Memo::makeKey(keys[frame.attribute], frame, memo.state());
      request(frame, waiters[frame.attribute]);
    }
    bool describes = !static_cast<Function&>(session.objects.at(function)).description;
    if (describes) request(frames::yoDescribeFunction{function}, waiters.back());
    finish(std::span(waiters).first(describes ? kAttributes + 1 : kAttributes));
    for (size_t index = 0; index < keys.size(); index++) {
      const Reply& reply = waiters[index].reply;
      if (reply.result == CUDA_SUCCESS) memo.remember(keys[index], reply);
    }
    if (describes) noteDescription(function, waiters.back().reply);
  }

  // The requests share one round trip.
  void finish(std::span<Link::Waiter> waiters);
  void noteWorkOn(uint32_t stream, uint64_t callback);
  void noteDescription(uint32_t function, Reply& reply);
  Stream& perThreadStream();

  std::unique_lock<std::mutex> lock_;
  // The stream that this call submits to, if the client orders it.
  uint32_t ordered_ = 0;
};

}  // namespace yonder
