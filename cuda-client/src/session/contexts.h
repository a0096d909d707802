// The program's contexts. Each is a view of the worker's one, with objects and settings of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>

#include "api/abi.h"

namespace yonder {

class Session;

constexpr uint32_t kPrimaryContext = 0;
constexpr uint32_t kContextLimit = 1024;

// In place of a context's number, for an object that outlives them all.
constexpr uint32_t kNoContext = kContextLimit;

struct Context {
  std::atomic<bool> active{false};
  // New for each life of the context, and 0 before the first.
  std::atomic<uint64_t> id{0};
  std::atomic<uint32_t> flags{0};
  // A green context's object. It shares all but its streams with the primary context.
  std::atomic<uint32_t> green{0};

  // Under lockContextLives.
  int users = 0;

  // The rest is under the session's lock.
  int32_t cacheConfig = 0;
  std::map<int32_t, uint64_t> limits;
};

// Null stands for the current context. Fails for a handle that never was a context's.
uint32_t contextNumber(const Session& session, Handle context);

// The same, and fails for a context that has ended.
uint32_t activeContextNumber(const Session& session, Handle context);

// Fails unless this thread has a current context that is active.
void requireContext(const Session& session);

// This thread's stack.
void pushContext(const Session& session, uint32_t number);
void popContext(const Session& session);

}  // namespace yonder
