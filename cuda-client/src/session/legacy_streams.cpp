#include "session/legacy_streams.h"

#include <set>

#include "session/waits.h"

namespace yonder {
namespace {

// The streams that take part in one context's order.
struct Family {
  uint32_t legacy = 0;
  // It has waited for the streams that were destroyed, and stands in for them.
  uint32_t heir = 0;
  // A thread that ends leaves its stream to the next with the same address.
  std::map<const ThreadState*, uint32_t> ofThreads;
  // Those with work that the legacy stream has not waited for.
  std::set<uint32_t> busy;
  // Rises with the legacy stream's work.
  uint64_t legacyWork = 0;
};

struct Families {
  std::map<uint32_t, Family> byContext;
  uint32_t event = 0;
};

Family& familyOf(Session& session, uint32_t context) {
  return session.part<Families>().byContext[context];
}

struct Member : ObjectState {
  void onForget(Call&) override {
    if (family->legacy == id) family->legacy = 0;
    if (family->heir == id) family->heir = 0;
    std::erase_if(family->ofThreads, [&](const auto& entry) { return entry.second == id; });
    family->busy.erase(id);
  }

  Family* family = nullptr;
  uint32_t id = 0;
  // The legacy stream's work that it has waited for.
  uint64_t legacyWork = 0;
};

Member& memberOf(Session& session, Stream& stream) {
  auto& member = stream.state<Member>();
  if (member.family == nullptr) {
    member.family = &familyOf(session, stream.orderedIn);
    member.id = stream.id;
  }
  return member;
}

Stream& streamAt(Session& session, uint32_t id) {
  return static_cast<Stream&>(session.objects.at(id));
}

// `id` is one of the family's own fields.
Stream& madeOnce(Call& call, uint32_t context, uint32_t& id) {
  if (id == 0) id = memberOf(call.session, call.createStream(0, 0, context)).id;
  return streamAt(call.session, id);
}

// A wait is for the record that preceded it, so one event serves all.
void follow(Call& call, Stream& waiter, const Stream& earlier) {
  constexpr uint32_t kWithoutTiming = 2;
  uint32_t& event = call.session.part<Families>().event;
  if (event == 0) {
    Object& made = call.session.objects.create(Kind::kEvent, 0);
    made.context = kNoContext;
    event = made.id;
    call.append(frames::cuEventCreate{event, kWithoutTiming});
  }
  call.append(frames::yoRecordEvent{event, kWithoutTiming, earlier.id, 0});
  call.append(frames::cuStreamWaitEvent{waiter.id, event, 0});
  waiter.afterCallback = std::max(waiter.afterCallback, earlier.afterCallback);
}

}  // namespace

Stream& legacyStreamOf(Call& call, uint32_t context) {
  if (context == kPrimaryContext) return streamAt(call.session, 0);
  Stream& stream = madeOnce(call, context, familyOf(call.session, context).legacy);
  stream.standsForLegacy = true;
  return stream;
}

Stream& threadStreamInContext(Call& call) {
  uint32_t context = thisThread.current;
  return madeOnce(call, context, familyOf(call.session, context).ofThreads[&thisThread]);
}

void orderWithLegacy(Call& call, Stream& stream) {
  if (stream.capture) return;
  Session& session = call.session;
  Member& member = memberOf(session, stream);
  Family& family = *member.family;
  if (stream.isLegacy()) {
    for (uint32_t id : std::exchange(family.busy, {})) follow(call, stream, streamAt(session, id));
  } else if (family.legacy != 0 && member.legacyWork != family.legacyWork) {
    follow(call, stream, streamAt(session, family.legacy));
    member.legacyWork = family.legacyWork;
  }
  noteOrderedWork(session, stream.id);
}

Result queryBlockingStreams(Call& call, Stream& legacy) {
  const Family& family = *memberOf(call.session, legacy).family;
  // A query lets the lock go.
  for (uint32_t id : std::set(family.busy)) {
    if (!family.busy.contains(id) || streamAt(call.session, id).capture) continue;
    Result result = awaitStream(call, streamAt(call.session, id), Patience::kQuery);
    if (result != CUDA_SUCCESS) return result;
  }
  return CUDA_SUCCESS;
}

void noteOrderedWork(Session& session, uint32_t id) {
  Object* object = session.objects.find(session.objects.handleOf(id));
  if (object == nullptr || object->kind != Kind::kStream) return;
  auto& stream = static_cast<Stream&>(*object);
  if (!stream.isOrderedByClient() || stream.capture) return;
  Family& family = *memberOf(session, stream).family;
  if (stream.isLegacy()) {
    family.legacyWork++;
  } else {
    family.busy.insert(id);
  }
}

void bequeathOrder(Call& call, Stream& stream) {
  Family& family = *memberOf(call.session, stream).family;
  if (stream.capture || !family.busy.contains(stream.id)) return;
  Stream& heir = madeOnce(call, stream.orderedIn, family.heir);
  follow(call, heir, stream);
  family.busy.insert(heir.id);
}

}  // namespace yonder
