#pragma once

#include <cstdint>

namespace yonder {

enum class Travel : uint8_t { kLocal, kPosted, kAwaited };

enum CaptureMode : int { kCaptureGlobal, kCaptureThreadLocal, kCaptureRelaxed };

// It has no destructor, since programs call the driver from their own.
struct ThreadState {
  // One context, pushed several times in a row.
  struct ContextRun {
    uint32_t number;
    uint32_t count;
  };

  bool hasContext() const { return contextRuns != 0; }

  // The number of the current context, and of the one that owns what is made now. They differ only
  // for a green context.
  uint32_t current = 0;
  uint32_t context = 0;
  uint32_t contextRuns = 0;
  ContextRun contextStack[64] = {};
  CaptureMode captureMode = kCaptureGlobal;
  uint32_t perThreadStream = 0;
  bool inCallback = false;

  // About the call in progress.
  const char* callName = "";
  bool perThreadDefault = false;
  Travel travel = Travel::kLocal;
};

inline constinit thread_local ThreadState thisThread;

}  // namespace yonder
