// The primary context. The worker's lives as long as the worker; this one is a view of it.
#include "api/context_storage.h"
#include "driver_api.h"
#include "memory/release.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

// Null stands for the current context.
Session& sessionOf(Handle context) {
  Session& session = Session::get();
  if (context == nullptr ? thisThread.contextDepth == 0
                         : context != session.objects.contextHandle()) {
    fail(CUDA_ERROR_INVALID_CONTEXT);
  }
  return session;
}

template <class Destroy>
void destroyAll(Call& call, Kind kind) {
  for (uint32_t id : call.session.objects.idsOf(kind)) {
    call.append(Destroy{id});
    call.forget(id);
  }
}

// Most programs release their context only as they exit, when work may still be running and static
// destructors may still use its memory. So what it held is destroyed when it is next retained.
void destroyReleasedContext(Session& session) {
  ContextStorage::instance().destroyAll(session.objects.contextHandle());
  Call call(Needs::kInit);
  awaitContext(call);
  runDeferredFrees(call);
  destroyAll<frames::cuGraphExecDestroy>(call, Kind::kExec);
  destroyAll<frames::cuEventDestroy_v2>(call, Kind::kEvent);
  destroyAll<frames::cuStreamDestroy_v2>(call, Kind::kStream);
  destroyAll<frames::cuModuleUnload>(call, Kind::kModule);
  releaseMemory(call, 0);
  session.contextId = session.newId();
}

std::recursive_mutex& lifeMutex() {
  static auto& mutex = *new std::recursive_mutex;
  return mutex;
}

}  // namespace

Result cuDevicePrimaryCtxRetain(Handle* context, int32_t device) {
  Session& session = Session::get();
  require(context != nullptr);
  requireDevice(device);
  std::lock_guard lock(lifeMutex());
  if (session.contextReleased.exchange(false)) destroyReleasedContext(session);
  session.retainCount++;
  *context = session.objects.contextHandle();
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxRelease(int32_t device) {
  Session& session = Session::get();
  requireDevice(device);
  std::lock_guard lock(lifeMutex());
  if (!session.isContextActive()) return CUDA_ERROR_INVALID_CONTEXT;
  if (--session.retainCount == 0) session.contextReleased = true;
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxGetState(int32_t device, uint32_t* flags, int32_t* active) {
  const Session& session = Session::get();
  requireDevice(device);
  require(flags != nullptr && active != nullptr);
  *flags = session.contextFlags;
  *active = session.isContextActive() ? 1 : 0;
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxSetFlags_v2(int32_t device, uint32_t flags) {
  // How to wait, mapping host memory and keeping local memory: none changes a result.
  constexpr uint32_t kHints = 0x1f;
  constexpr uint32_t kAllFlags = 0xff;
  Session& session = Session::get();
  requireDevice(device);
  require(flags <= kAllFlags);
  if (flags > kHints) refuse("with the flags for core dumps or synchronous memory operations");
  session.contextFlags = flags;
  return CUDA_SUCCESS;
}

Result cuCtxGetCurrent(Handle* context) {
  const Session& session = Session::get();
  require(context != nullptr);
  *context = thisThread.contextDepth == 0 ? nullptr : session.objects.contextHandle();
  return CUDA_SUCCESS;
}

Result cuCtxSetCurrent(Handle context) {
  int& depth = thisThread.contextDepth;
  if (context == nullptr) {
    Session::get();
    depth = std::max(depth - 1, 0);
  } else {
    sessionOf(context);
    depth = std::max(depth, 1);
  }
  return CUDA_SUCCESS;
}

Result cuCtxPushCurrent_v2(Handle context) {
  require(context != nullptr);
  sessionOf(context);
  thisThread.contextDepth++;
  return CUDA_SUCCESS;
}

Result cuCtxPopCurrent_v2(Handle* context) {
  give(context, sessionOf(nullptr).objects.contextHandle());
  thisThread.contextDepth--;
  return CUDA_SUCCESS;
}

Result cuCtxGetDevice_v2(int32_t* device, Handle context) {
  sessionOf(context);
  require(device != nullptr);
  *device = 0;
  return CUDA_SUCCESS;
}

Result cuCtxGetDevice(int32_t* device) { return cuCtxGetDevice_v2(device, nullptr); }

Result cuCtxGetFlags(uint32_t* flags) {
  constexpr uint32_t kMapHost = 8;
  require(flags != nullptr);
  *flags = sessionOf(nullptr).contextFlags | kMapHost;
  return CUDA_SUCCESS;
}

Result cuCtxGetId(Handle context, uint64_t* id) {
  require(id != nullptr);
  *id = sessionOf(context).contextId;
  return CUDA_SUCCESS;
}

Result cuCtxGetApiVersion(Handle context, uint32_t* version) {
  constexpr uint32_t kContextApiVersion = 3020;
  if (!sessionOf(context).isContextActive()) return CUDA_ERROR_INVALID_CONTEXT;
  require(version != nullptr);
  *version = kContextApiVersion;
  return CUDA_SUCCESS;
}

Result cuCtxSynchronize_v2(Handle context) {
  if (!sessionOf(context).isContextActive()) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  Call call(Needs::kInit);
  for (const auto& capture : call.session.captures) capture->invalidated = true;
  if (!call.session.captures.empty()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  awaitContext(call);
  return CUDA_SUCCESS;
}

Result cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

}  // namespace yonder::api
