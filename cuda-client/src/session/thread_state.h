#pragma once

#include <cstdint>

namespace yonder {

enum class Travel : uint8_t { kLocal, kPosted, kAwaited };

enum CaptureMode : int { kCaptureGlobal, kCaptureThreadLocal, kCaptureRelaxed };

// It has no destructor, since programs call the driver from their own.
struct ThreadState {
  // There is one context, so a stack of them is a count.
  int contextDepth = 0;
  // The number of the current context. The primary one has 0.
  uint32_t context = 0;
  CaptureMode captureMode = kCaptureGlobal;
  uint32_t perThreadStream = 0;
  // The id that the context had when that stream was made.
  uint64_t perThreadContext = 0;
  bool inCallback = false;

  // About the call in progress.
  const char* callName = "";
  bool perThreadDefault = false;
  Travel travel = Travel::kLocal;
};

inline constinit thread_local ThreadState thisThread;

}  // namespace yonder
