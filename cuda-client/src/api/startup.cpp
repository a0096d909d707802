// Initialisation, finding symbols, and the names of results.
#include "api/entry.h"
#include "driver_api.h"
#include "session/session.h"

namespace yonder::api {

Result cuInit(uint32_t flags) {
  require(flags == 0);
  return Session::initialize();
}

Result cuDriverGetVersion(int32_t* version) {
  require(version != nullptr);
  *version = kDriverVersion;
  return CUDA_SUCCESS;
}

Result cuGetErrorName(int32_t error, const char** name) {
  require(name != nullptr);
  const auto* code = std::ranges::find(kResultCodes, error, &ResultCode::value);
  *name = code == std::end(kResultCodes) ? nullptr : code->name;
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

// The texts are the node's driver's. With no node, the name has to do.
Result cuGetErrorString(int32_t error, const char** text) {
  require(text != nullptr);
  Session* session = Session::find();
  *text = session == nullptr ? nullptr : session->facts.errorText(error);
  return *text != nullptr ? CUDA_SUCCESS : cuGetErrorName(error, text);
}

Result cuGetProcAddress_v2(const char* symbol, void** function, int32_t version, uint64_t flags,
                           int32_t* found) {
  enum : int32_t { kFound, kUnknownName, kVersionTooOld };
  constexpr uint64_t kPerThreadDefaultStream = 2;
  require(symbol != nullptr && function != nullptr && flags <= kPerThreadDefaultStream);
  const Symbol* newest = nullptr;
  bool known = false;
  for (const Symbol& candidate : symbols()) {
    if (std::strcmp(candidate.baseName, symbol) != 0) continue;
    known = true;
    if (candidate.since <= version && (newest == nullptr || candidate.since > newest->since)) {
      newest = &candidate;
    }
  }
  *function = nullptr;
  if (newest != nullptr) {
    *function = flags == kPerThreadDefaultStream ? newest->perThreadFunction : newest->function;
  }
  give(found, newest != nullptr ? kFound : known ? kVersionTooOld : kUnknownName);
  return CUDA_SUCCESS;
}

Result cuGetProcAddress(const char* symbol, void** function, int32_t version, uint64_t flags) {
  cuGetProcAddress_v2(symbol, function, version, flags, nullptr);
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // namespace yonder::api
