#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "api/abi.h"
#include "base/threads.h"
#include "frames.h"
#include "session/contexts.h"
#include "session/memo.h"
#include "session/thread_state.h"

namespace yonder {

class Call;
struct Watch;

// What a topic keeps about one of its objects.
struct ObjectState {
  virtual ~ObjectState() = default;
  // The object is about to go, by itself or with its owner.
  virtual void onForget(Call&) {}
};

// Something that the program has a handle for. Its id is the handle on the wire.
struct Object {
  virtual ~Object() = default;

  // A kernel and its function share one.
  const std::shared_ptr<Memo>& memo() { return memo_ ? memo_ : memo_ = std::make_shared<Memo>(); }

  // Made on first use. An object has state of only one type.
  template <class State>
  State& state() {
    if (!state_) state_ = std::make_unique<State>();
    return static_cast<State&>(*state_);
  }

  Kind kind{};
  // The context that was current when it was made.
  uint32_t context = thisThread.context;
  uint32_t id = 0;
  uint32_t owner = 0;
  std::vector<uint32_t> children;
  // No other object has had it. One that has no owner gets another when it, or a part, is edited.
  uint64_t revision = 0;

 private:
  friend class Objects;
  friend class Call;
  std::unique_ptr<ObjectState> state_;
  std::shared_ptr<Memo> memo_;
};

// One capture, which several streams may have joined.
struct Capture {
  uint64_t id;
  uint32_t origin;
  uint32_t graph;
  bool ownsGraph;
  CaptureMode mode;
  const ThreadState* thread;
  bool invalidated = false;
  bool ended = false;
};

// What lets a query of a stream or an event be answered locally.
struct Polling {
  std::shared_ptr<Watch> watch;
  // The session's count of news when the work was last known not to have ended.
  uint64_t pendingAsOf = 0;
};

struct Stream : Object {
  bool isLegacy() const { return id == 0 || standsForLegacy; }
  // See legacy_streams.h.
  bool isOrderedByClient() const { return orderedIn != kPrimaryContext && isBlocking(); }
  bool isBlocking() const { return (flags & kStreamNonBlocking) == 0; }

  uint32_t flags = 0;
  int32_t priority = 0;
  uint64_t uniqueId = 0;
  // The number of its green context, or 0.
  uint32_t green = 0;
  // The context whose legacy stream it is, or is ordered with.
  uint32_t orderedIn = kPrimaryContext;
  bool standsForLegacy = false;
  // The newest callback that work on this stream comes after.
  uint64_t afterCallback = 0;
  // The session's work mark when a wait last found the stream idle.
  uint64_t idleAt = 0;
  uint64_t workAt = 0;
  // The callback that its last work was, or was a fetch for; else 0.
  uint64_t endsWithCallback = 0;
  Polling polling;
  std::shared_ptr<Capture> capture;
  // What cuStreamGetCaptureInfo last pointed the program to.
  std::vector<Handle> captureDependencies;
  std::vector<EdgeData> captureEdges;
};

struct Event : Object {
  uint32_t flags = 0;
  uint64_t afterCallback = 0;
  // The work mark of its last record, and of the last record known to be complete.
  uint64_t recordedAt = 0;
  uint64_t completedAt = 0;
  uint32_t recordedOn = 0;
  uint64_t recordedOnUniqueId = 0;
  Clock::time_point recordTime;
  Polling polling;
  // A graph, a kernel or another process records it, at times that the client does not know.
  bool recordedByGraph = false;
  bool awaitedByGraph = false;
  std::shared_ptr<Capture> capture;
};

// A kernel or a function.
struct Function : Object {
  struct Parameter {
    uint32_t offset;
    uint32_t size;
  };

  struct Description {
    std::string name;
    std::array<uint32_t, 3> cluster{};
    std::vector<Parameter> parameters;
    uint32_t argumentBytes = 0;
  };

  std::optional<Description> description;
  // The id of the context that a kernel is the instance for, once it has been used in one.
  uint64_t instanceFor = 0;
};

// Mints handles. A handle is an address in a range of zeros, in case a library looks behind it.
// Under the session's lock, except for the conversions.
class Objects {
 public:
  Objects();

  Object& create(Kind kind, uint32_t owner);
  // Calls back with the object and all that it owns, as each goes.
  void destroy(uint32_t id, const std::function<void(Object&)>& onEach);

  // Makes an object that had no owner end with this one.
  void adopt(uint32_t owner, Object& object) const;

  // Device code needs the driver's own value for the object, so that is the program's handle too.
  Handle alias(uint32_t id, uint64_t value);

  Object* find(Handle handle) const;
  Object& at(uint32_t id) const;
  // The object that owns this one, through any others, or else itself.
  Object& rootOf(uint32_t id) const;
  void revise(uint32_t id) { rootOf(id).revision = ++lastRevision_; }
  Handle handleOf(uint32_t id) const { return base_ + (id + 1) * kSpacing; }
  Handle contextHandle(uint32_t number = thisThread.context) const {
    return handleOf(kLimit + number);
  }
  uint32_t numberOfContext(Handle handle) const;
  std::vector<uint32_t> idsOf(Kind kind) const;

 private:
  static constexpr uint64_t kSpacing = 64;
  static constexpr uint64_t kLimit = 1 << 24;

  char* base_;
  std::vector<std::unique_ptr<Object>> objects_;
  std::deque<uint32_t> vacant_;
  std::map<uint64_t, uint32_t> aliases_;
  uint64_t lastRevision_ = 0;
};

}  // namespace yonder
