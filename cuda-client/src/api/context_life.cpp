// Making, resetting and destroying contexts. The worker's lives as long as the worker.
#include "api/context_life.h"

#include <bit>

#include "api/context_storage.h"
#include "api/libraries.h"
#include "driver_api.h"
#include "memory/release.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder {
namespace {

// Under lockContextLives.
struct Lives {
  uint32_t lastNumber = 0;
  // The primary context was released, and what it held is still to be destroyed.
  bool primaryReleased = false;
};

template <class Destroy>
void destroyAll(Call& call, Kind kind, uint32_t number) {
  for (uint32_t id : call.session.objects.idsOf(kind)) {
    if (call.session.objects.at(id).context != number) continue;
    call.append(Destroy{id});
    call.forget(id);
  }
}

void destroyObjects(Call& call, uint32_t number) {
  Session& session = call.session;
  for (const auto& capture : std::vector(session.captures)) {
    auto& origin = static_cast<Stream&>(session.objects.at(capture->origin));
    if (origin.context == number) endCapture(call, origin, true);
  }
  awaitContext(call);
  destroyAll<frames::cuGraphExecDestroy>(call, Kind::kExec, number);
  destroyAll<frames::cuEventDestroy_v2>(call, Kind::kEvent, number);
  destroyAll<frames::cuStreamDestroy_v2>(call, Kind::kStream, number);
  destroyAll<frames::cuModuleUnload>(call, Kind::kModule, number);
  dropInstances(call, session.contexts[number].id);
  runDeferredFrees(call);
  releaseMemory(call, number);
}

// After a fault nothing can be destroyed, and the context just ends.
void endContext(Session& session, uint32_t number) {
  if (thisThread.inCallback) fail(CUDA_ERROR_NOT_PERMITTED);
  Context& context = session.contexts[number];
  ContextStorage::instance().destroyAll(number, session.objects.contextHandle(number));
  try {
    Call call(Needs::kInit);
    destroyObjects(call, number);
    context.active = false;
    context.id = session.newId();
    context.cacheConfig = 0;
    context.limits.clear();
    applyLimits(call);
  } catch (const Failure&) {
    if (session.link.stickyError() == CUDA_SUCCESS) throw;
    context.active = false;
  }
}

}  // namespace

std::unique_lock<std::recursive_mutex> lockContextLives() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

uint32_t beginContext(Call& call, uint32_t flags) {
  uint32_t& number = call.session.part<Lives>().lastNumber;
  for (uint32_t tried = 0; tried < kContextLimit; tried++) {
    number = number % (kContextLimit - 1) + 1;
    Context& context = call.session.contexts[number];
    if (context.active) continue;
    context.id = call.session.newId();
    context.flags = flags;
    context.green = 0;
    context.users = 1;
    context.active = true;
    return number;
  }
  fail(CUDA_ERROR_OUT_OF_MEMORY);
}

uint32_t validContextFlags(uint32_t flags) {
  // How to wait, mapping host memory and keeping local memory: none changes a result.
  constexpr uint32_t kHints = 0x1f;
  constexpr uint32_t kAllFlags = 0xff;
  constexpr uint32_t kWaysToWait = 7;
  require(flags <= kAllFlags && std::popcount(flags & kWaysToWait) <= 1);
  if ((flags & ~(kHints | kContextSyncMemops)) != 0) refuse("with the flags for core dumps");
  return flags;
}

namespace api {

Result cuDevicePrimaryCtxRetain(Handle* handle, int32_t device) {
  Session& session = Session::get();
  require(handle != nullptr);
  requireDevice(device);
  auto lock = lockContextLives();
  Context& context = session.contexts[kPrimaryContext];
  if (std::exchange(session.part<Lives>().primaryReleased, false)) {
    endContext(session, kPrimaryContext);
  }
  if (!context.active) {
    // As natively, a fault leaves the process with no way to a new context.
    if (session.link.stickyError() != CUDA_SUCCESS) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    Call call(Needs::kInit);
    context.active = true;
    applyLimits(call);
  }
  context.users++;
  *handle = session.objects.contextHandle(kPrimaryContext);
  return CUDA_SUCCESS;
}

// Most programs release their context only as they exit, when work may still be running and static
// destructors may still use its memory. So what it held is destroyed when it is next retained.
Result cuDevicePrimaryCtxRelease(int32_t device) {
  Session& session = Session::get();
  requireDevice(device);
  auto lock = lockContextLives();
  Context& context = session.contexts[kPrimaryContext];
  if (context.users == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (--context.users == 0 && context.active.exchange(false)) {
    session.part<Lives>().primaryReleased = true;
  }
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxReset(int32_t device) {
  Session& session = Session::get();
  requireDevice(device);
  auto lock = lockContextLives();
  Context& context = session.contexts[kPrimaryContext];
  if (std::exchange(session.part<Lives>().primaryReleased, false) || context.active) {
    endContext(session, kPrimaryContext);
  }
  context.flags = 0;
  return CUDA_SUCCESS;
}

Result cuCtxCreate_v4(Handle* handle, const ContextParameters* parameters, uint32_t flags,
                      int32_t device) {
  auto lock = lockContextLives();
  Call call(Needs::kInit);
  require(handle != nullptr);
  requireDevice(device);
  if (parameters != nullptr && parameters->graphics != nullptr) refuse("with graphics interop");
  if (parameters != nullptr && parameters->affinities != nullptr && parameters->affinityCount > 0) {
    return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  }
  uint32_t number = beginContext(call, validContextFlags(flags));
  applyLimits(call);
  pushContext(call.session, number);
  *handle = call.session.objects.contextHandle(number);
  return CUDA_SUCCESS;
}

Result cuCtxCreate_v3(Handle* handle, const Affinity* affinities, int32_t count, uint32_t flags,
                      int32_t device) {
  ContextParameters parameters{affinities, count, nullptr};
  return cuCtxCreate_v4(handle, &parameters, flags, device);
}

Result cuCtxCreate_v2(Handle* handle, uint32_t flags, int32_t device) {
  return cuCtxCreate_v4(handle, nullptr, flags, device);
}

Result cuCtxDestroy_v2(Handle handle) {
  Session& session = Session::get();
  require(handle != nullptr);
  auto lock = lockContextLives();
  uint32_t number = contextNumber(session, handle);
  const Context& context = session.contexts[number];
  if (number == kPrimaryContext || !context.active || context.green != 0) {
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  endContext(session, number);
  if (thisThread.current == number) popContext(session);
  return CUDA_SUCCESS;
}

Result cuCtxAttach(Handle* handle, uint32_t flags) {
  Session& session = Session::get();
  require(handle != nullptr && flags == 0);
  auto lock = lockContextLives();
  uint32_t number = activeContextNumber(session, nullptr);
  session.contexts[number].users++;
  *handle = session.objects.contextHandle(number);
  return CUDA_SUCCESS;
}

Result cuCtxDetach(Handle handle) {
  Session& session = Session::get();
  auto lock = lockContextLives();
  uint32_t number = activeContextNumber(session, nullptr);
  if (handle != session.objects.contextHandle(number)) return CUDA_ERROR_INVALID_CONTEXT;
  if (number == kPrimaryContext) return cuDevicePrimaryCtxRelease(0);
  return --session.contexts[number].users > 0 ? CUDA_SUCCESS : cuCtxDestroy_v2(handle);
}

}  // namespace api
}  // namespace yonder
