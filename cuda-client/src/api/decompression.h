#pragma once

#include "session/session.h"

namespace yonder {

// Whether the device has an engine for it. If so, all that the worker backs can be used with it.
inline bool canDecompress(const Session& session) {
  constexpr int kAlgorithmMask = 136;
  int32_t mask = 0;
  return session.facts.attribute(kAlgorithmMask, &mask) == CUDA_SUCCESS && mask != 0;
}

}  // namespace yonder
