#include "api/host_functions.h"

#include "driver_api.h"
#include "session/captures.h"

namespace yonder {
namespace {

struct HostNodes : std::map<uint64_t, HostNodeParameters> {};

// Those of cuStreamAddCallback that have not run. Thread-safe.
class StreamCallbacks {
 public:
  struct Callback {
    void (*function)(Handle stream, Result status, void* data);
    Handle stream;
    void* data;
  };

  static StreamCallbacks& instance() {
    static auto& callbacks = *new StreamCallbacks;
    return callbacks;
  }

  uint64_t add(Callback callback) {
    std::lock_guard lock(mutex_);
    pending_[++last_] = callback;
    return last_;
  }

  void run(uint64_t number) {
    std::unique_lock lock(mutex_);
    auto entry = pending_.extract(number);
    lock.unlock();
    if (!entry.empty()) invoke(entry.mapped(), CUDA_SUCCESS);
  }

  void failAll(Result result) {
    std::unique_lock lock(mutex_);
    auto failed = std::exchange(pending_, {});
    lock.unlock();
    for (const auto& [number, callback] : failed) invoke(callback, result);
  }

 private:
  static void invoke(Callback callback, Result status) {
    callback.function(callback.stream, status, callback.data);
  }

  std::mutex mutex_;
  std::map<uint64_t, Callback> pending_;
  uint64_t last_ = 0;
};

}  // namespace

void comeAfterCallback(Session& session, Stream& stream, uint64_t callback) {
  stream.afterCallback = std::max(stream.afterCallback, callback);
  if (stream.isBlocking()) {
    session.blockingAfterCallback = std::max(session.blockingAfterCallback, callback);
  }
}

void runOnce(Call& call, Stream& stream, Callbacks::Function function, void* data) {
  uint64_t token = call.session.newestCallback = call.session.callbacks.addOnce(function, data);
  comeAfterCallback(call.session, stream, token);
  call.append(frames::yoCallback{token, stream.id});
}

uint64_t tokenOf(Session& session, HostNodeParameters host) {
  require(host.function != nullptr);
  uint64_t token = session.callbacks.addToGraph(host.function, host.data);
  session.part<HostNodes>()[token] = host;
  return token;
}

HostNodeParameters hostFunctionOf(Session& session, uint64_t token) {
  auto known = session.part<HostNodes>().find(token);
  if (known == session.part<HostNodes>().end())
    throw ProtocolError("it named an unknown host node");
  return known->second;
}

void failStreamCallbacks(Result result) { StreamCallbacks::instance().failAll(result); }

namespace api {

Result cuLaunchHostFunc(Handle handle, void* function, void* data) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  require(function != nullptr);
  auto callback = reinterpret_cast<Callbacks::Function>(function);
  if (stream.capture) {
    call.post(frames::yoCallback{tokenOf(call.session, {callback, data}), stream.id});
  } else {
    runOnce(call, stream, callback, data);
  }
  return CUDA_SUCCESS;
}

Result cuStreamAddCallback(Handle handle, void* function, void* data, uint32_t flags) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  require(function != nullptr && flags == 0);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  uint64_t number = StreamCallbacks::instance().add(
      {reinterpret_cast<decltype(StreamCallbacks::Callback::function)>(function), handle, data});
  runOnce(
      call, stream, [](void* which) { StreamCallbacks::instance().run(addressOf(which)); },
      pointerTo(number));
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
