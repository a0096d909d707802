#include "session/call.h"

#include <pthread.h>

#include <thread>

#include "api/entry.h"
#include "api/host_functions.h"
#include "api/libraries.h"
#include "api/modules.h"
#include "driver_api.h"
#include "memory/release.h"
#include "memory/variables.h"
#include "session/captures.h"
#include "session/legacy_streams.h"
#include "session/statistics.h"

namespace yonder {
namespace {

void destroyAtThreadExit(Handle stream) {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* handle) {
      thisThread.perThreadStream = 0;
      enter("cuStreamDestroy", [&] { return api::cuStreamDestroy_v2(handle); });
    });
    return key;
  }();
  pthread_setspecific(kKey, stream);
}

}  // namespace

Call::Call(Needs needs) : session(Session::get()), lock_(session.mutex) {
  if (needs == Needs::kContext) requireContext(session);
  check(session.link.stickyError());
}

Object& Call::find(Handle handle, Kind kind) {
  Object& object = findExact(handle, kind);
  bool hasInstances = object.kind == Kind::kKernel || object.kind == Kind::kLibrary;
  return hasInstances && thisThread.hasContext() ? instanceIn(*this, object, thisThread.context)
                                                 : object;
}

Object& Call::findExact(Handle handle, Kind kind) const {
  Object* object = session.objects.find(handle);
  if (object != nullptr &&
      (object->kind == kind || (kind == Kind::kFunction && object->kind == Kind::kKernel))) {
    return *object;
  }
  bool isValue = kind == Kind::kGraph || kind == Kind::kNode || kind == Kind::kExec ||
                 kind == Kind::kPhysical || kind == Kind::kPool || kind == Kind::kTexture ||
                 kind == Kind::kSurface || kind == Kind::kUserobject;
  fail(isValue ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE);
}

Stream& Call::findStream(Handle handle) {
  uint64_t value = addressOf(handle);
  if (value > kStreamPerThread) return static_cast<Stream&>(find(handle, Kind::kStream));
  requireContext(session);
  if (value == kStreamPerThread || (value == 0 && thisThread.perThreadDefault)) {
    if (thisThread.current != thisThread.context) fail(CUDA_ERROR_INVALID_HANDLE);
    return thisThread.context == kPrimaryContext ? perThreadStream() : threadStreamInContext(*this);
  }
  return legacyStreamOf(*this, thisThread.current);
}

// It serves every life of the primary context, and so ends with none.
Stream& Call::perThreadStream() {
  if (thisThread.perThreadStream == 0) {
    Stream& stream = createStream(0, 0);
    stream.context = kNoContext;
    thisThread.perThreadStream = stream.id;
    destroyAtThreadExit(session.objects.handleOf(stream.id));
  }
  return static_cast<Stream&>(session.objects.at(thisThread.perThreadStream));
}

Stream& Call::createStream(uint32_t flags, int32_t priority, uint32_t context) {
  uint32_t green = session.contexts[context].green;
  auto& stream = static_cast<Stream&>(session.objects.create(Kind::kStream, 0));
  stream.context = stream.orderedIn = context;
  stream.flags = flags;
  stream.priority = priority;
  stream.uniqueId = session.newId();
  stream.afterCallback = session.everyStreamAfterCallback;
  if (green != 0) {
    stream.context = kPrimaryContext;
    stream.green = context;
    append(frames::yoCreateGreenStream{stream.id, green, priority});
  } else {
    uint32_t toDriver = stream.isOrderedByClient() ? kStreamNonBlocking : flags;
    append(frames::cuStreamCreateWithPriority{stream.id, toDriver, priority});
  }
  return stream;
}

Stream& Call::submitTo(Handle handle) {
  Stream& stream = findStream(handle);
  if (!session.captures.empty()) checkCaptureAllowsWork(session, stream);
  if (stream.isOrderedByClient()) {
    ordered_ = stream.id;
    orderWithLegacy(*this, stream);
  } else if (stream.isBlocking()) {
    auto& legacy = static_cast<Stream&>(session.objects.at(0));
    stream.afterCallback =
        std::max(stream.afterCallback,
                 stream.isLegacy() ? session.blockingAfterCallback : legacy.afterCallback);
  }
  return stream;
}

void Call::forget(uint32_t id) {
  Kind kind = session.objects.at(id).kind;
  session.objects.destroy(id, [&](const Object& object) {
    if (object.state_) object.state_->onForget(*this);
    beforeForgetting(*this, object);
  });
  afterForgetting(*this, kind);
}

void Call::noteGlobal(const Reply& reply, uint32_t owner) {
  DeviceRegion global{0, 0, DeviceRegion::Origin::kGlobal, 0, owner};
  reply.read(0, &global.address);
  reply.read(1, &global.size);
  if (session.device.find(global.address) == nullptr) {
    global.bufferId = session.newId();
    session.device.add(global);
    shareIfManaged(*this, owner, global.address, global.size);
  }
}

void Call::noteWorkOn(uint32_t stream, uint64_t callback) {
  auto& target = static_cast<Stream&>(session.objects.at(stream));
  target.workAt = session.workMark;
  target.endsWithCallback = callback;
  if (target.isBlocking() && !target.isOrderedByClient()) {
    (target.isLegacy() ? session.legacyWorkAt : session.blockingWorkAt) = session.workMark;
  }
}

// A failure is left for the call that needs the description.
void Call::noteDescription(uint32_t function, Reply& reply) {
  if (reply.result != CUDA_SUCCESS) return;
  Handle handle = session.objects.handleOf(function);
  takeDescription(static_cast<Function&>(findExact(handle, Kind::kFunction)), reply);
}

void Call::yield() {
  lock_.unlock();
  std::this_thread::yield();
  lock_.lock();
}

void Call::finish(std::span<Link::Waiter> waiters) {
  thisThread.travel = Travel::kAwaited;
  lock_.unlock();
  Statistics* statistics = Statistics::active;
  Clock::time_point start = statistics != nullptr ? Clock::now() : Clock::time_point{};
  for (Link::Waiter& waiter : waiters) session.link.wait(waiter);
  if (statistics != nullptr) statistics->countWait(thisThread.callName, Clock::now() - start);
  lock_.lock();
  // Another thread may have ordered the stream meanwhile, and this call's work is yet to come.
  if (ordered_ != 0) noteOrderedWork(session, ordered_);

  for (const Link::Waiter& waiter : waiters) {
    Result result = waiter.reply.result;
    if (result != CUDA_ERROR_NOT_READY) session.watches.noteNews();
    if (result != CUDA_SUCCESS) session.link.noteResult(result);
  }
  // An earlier posted call has failed, so a wait's success would vouch for work that never ran.
  if (Result sticky = session.link.stickyError(); sticky != CUDA_SUCCESS) {
    for (Link::Waiter& waiter : waiters) waiter.reply.result = sticky;
    lock_.unlock();
    failStreamCallbacks(sticky);
    lock_.lock();
  }
}

}  // namespace yonder
