// Which context is current, and what each has been set to.
#include "api/context_life.h"
#include "driver_api.h"
#include "session/waits.h"

namespace yonder {
namespace {

// What a new context has, for each limit that some context has set. Under the session's lock.
struct DefaultLimits : std::map<int32_t, uint64_t> {};

uint64_t askLimit(Call& call, int32_t limit) {
  return call.ask(0, frames::cuCtxGetLimit{limit}).next();
}

// Returns what it gave the worker.
uint64_t applyLimit(Call& call, int32_t limit) {
  uint64_t usual = call.session.part<DefaultLimits>().at(limit);
  std::optional<uint64_t> largest;
  for (const Context& context : call.session.contexts) {
    if (!context.active || context.green != 0) continue;
    auto own = context.limits.find(limit);
    largest = std::max(largest.value_or(0), own == context.limits.end() ? usual : own->second);
  }
  frames::cuCtxSetLimit frame{limit, largest.value_or(usual)};
  std::string setting = "limit " + std::to_string(limit);
  std::shared_ptr<Memo> memo = call.session.objects.at(0).memo();
  if (!memo->isSet(setting, frame.size)) {
    // The driver fixes some limits once a kernel has relied on them, so each change is awaited.
    call.await(frame);
    memo->set(setting, frame.size);
  }
  return frame.size;
}

Context& currentContext(const Call& call) { return call.session.contexts[thisThread.context]; }

}  // namespace

void applyLimits(Call& call) {
  for (auto [limit, usual] : call.session.part<DefaultLimits>()) {
    try {
      applyLimit(call, limit);
    } catch (const Failure&) {
      // The driver has fixed it, so it is what a new context has.
      call.session.part<DefaultLimits>()[limit] = askLimit(call, limit);
    }
  }
}

namespace api {

Result cuDevicePrimaryCtxGetState(int32_t device, uint32_t* flags, int32_t* active) {
  const Context& context = Session::get().contexts[kPrimaryContext];
  requireDevice(device);
  require(flags != nullptr && active != nullptr);
  *flags = context.flags;
  *active = context.active ? 1 : 0;
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxSetFlags_v2(int32_t device, uint32_t flags) {
  Context& context = Session::get().contexts[kPrimaryContext];
  requireDevice(device);
  context.flags = validContextFlags(flags);
  return CUDA_SUCCESS;
}

Result cuDevicePrimaryCtxSetFlags(int32_t device, uint32_t flags) {
  if (Session::get().contexts[kPrimaryContext].active) return CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE;
  return cuDevicePrimaryCtxSetFlags_v2(device, flags);
}

Result cuCtxGetCurrent(Handle* context) {
  const Session& session = Session::get();
  require(context != nullptr);
  *context = thisThread.hasContext() ? session.objects.contextHandle(thisThread.current) : nullptr;
  return CUDA_SUCCESS;
}

Result cuCtxSetCurrent(Handle context) {
  const Session& session = Session::get();
  uint32_t number = context == nullptr ? kNoContext : contextNumber(session, context);
  popContext(session);
  if (context != nullptr) pushContext(session, number);
  return CUDA_SUCCESS;
}

Result cuCtxPushCurrent_v2(Handle context) {
  const Session& session = Session::get();
  require(context != nullptr);
  pushContext(session, contextNumber(session, context));
  return CUDA_SUCCESS;
}

Result cuCtxPopCurrent_v2(Handle* context) {
  const Session& session = Session::get();
  give(context, session.objects.contextHandle(contextNumber(session, nullptr)));
  popContext(session);
  return CUDA_SUCCESS;
}

Result cuCtxGetDevice_v2(int32_t* device, Handle context) {
  const Session& session = Session::get();
  if (contextNumber(session, context) != kPrimaryContext) activeContextNumber(session, context);
  require(device != nullptr);
  *device = 0;
  return CUDA_SUCCESS;
}

Result cuCtxGetDevice(int32_t* device) { return cuCtxGetDevice_v2(device, nullptr); }

Result cuCtxGetFlags(uint32_t* flags) {
  constexpr uint32_t kMapHost = 8;
  const Session& session = Session::get();
  require(flags != nullptr);
  contextNumber(session, nullptr);
  uint32_t number = thisThread.context;
  *flags = session.contexts[number].flags | (number == kPrimaryContext ? kMapHost : 0);
  return CUDA_SUCCESS;
}

Result cuCtxSetFlags(uint32_t flags) {
  Call call(Needs::kContext);
  currentContext(call).flags = validContextFlags(flags);
  return CUDA_SUCCESS;
}

Result cuCtxGetId(Handle context, uint64_t* id) {
  const Session& session = Session::get();
  require(id != nullptr);
  *id = session.contexts[contextNumber(session, context)].id;
  return CUDA_SUCCESS;
}

Result cuCtxGetApiVersion(Handle context, uint32_t* version) {
  constexpr uint32_t kContextApiVersion = 3020;
  const Session& session = Session::get();
  if (!session.contexts[contextNumber(session, context)].active) return CUDA_ERROR_INVALID_CONTEXT;
  require(version != nullptr);
  *version = kContextApiVersion;
  return CUDA_SUCCESS;
}

Result cuCtxSynchronize_v2(Handle context) {
  activeContextNumber(Session::get(), context);
  Call call(Needs::kInit);
  for (const auto& capture : call.session.captures) capture->invalidated = true;
  if (!call.session.captures.empty()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  awaitContext(call);
  return CUDA_SUCCESS;
}

Result cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

Result cuCtxGetLimit(uint64_t* size, int32_t limit) {
  Call call(Needs::kContext);
  require(size != nullptr);
  const auto& own = currentContext(call).limits;
  const auto& usual = call.session.part<DefaultLimits>();
  *size = own.contains(limit)     ? own.at(limit)
          : usual.contains(limit) ? usual.at(limit)
                                  : askLimit(call, limit);
  return CUDA_SUCCESS;
}

Result cuCtxSetLimit(int32_t limit, uint64_t size) {
  Call call(Needs::kContext);
  auto& usual = call.session.part<DefaultLimits>();
  if (!usual.contains(limit)) usual.try_emplace(limit, askLimit(call, limit));
  auto& own = currentContext(call).limits;
  auto before = own;
  own[limit] = size;
  try {
    // The driver rounds some.
    if (applyLimit(call, limit) == size) own[limit] = askLimit(call, limit);
  } catch (const Failure&) {
    own = before;
    throw;
  }
  return CUDA_SUCCESS;
}

Result cuCtxGetCacheConfig(int32_t* config) {
  Call call(Needs::kContext);
  require(config != nullptr);
  *config = currentContext(call).cacheConfig;
  return CUDA_SUCCESS;
}

Result cuCtxSetCacheConfig(int32_t config) {
  Call call(Needs::kContext);
  frames::cuCtxSetCacheConfig frame{config};
  call.set(0, frame, frame.config);
  currentContext(call).cacheConfig = config;
  return CUDA_SUCCESS;
}

Result cuCtxGetExecAffinity(Affinity* affinity, int32_t type) {
  constexpr int32_t kMultiprocessorCount = 16;
  requireContext(Session::get());
  require(affinity != nullptr);
  if (type != 0) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  int32_t count = 0;
  check(cuDeviceGetAttribute(&count, kMultiprocessorCount, 0));
  *affinity = {type, static_cast<uint32_t>(count)};
  return CUDA_SUCCESS;
}

// Every context is on the one device, which is not its own peer.
Result cuCtxEnablePeerAccess(Handle peer, uint32_t flags) {
  requireContext(Session::get());
  require(peer != nullptr && flags == 0);
  activeContextNumber(Session::get(), peer);
  return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

Result cuCtxDisablePeerAccess(Handle peer) {
  requireContext(Session::get());
  activeContextNumber(Session::get(), peer);
  return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

}  // namespace api
}  // namespace yonder
