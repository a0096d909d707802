#pragma once

#include "session/call.h"

namespace yonder {

// A kernel and its shape as a frame carries them. KernelCall.java draws it.
struct KernelCall {
  uint32_t function;
  uint32_t packed;
  LaunchShape shape;
  uint32_t unused;
};

// Fails for a grid that the device cannot run, and gathers the arguments into one buffer. That
// buffer is good until the session's lock is next let go.
Bytes gatherArguments(Call& call, Function& function, KernelCall& kernelCall, void** parameters,
                      void** extra);

}  // namespace yonder
