#pragma once

#include <string>

#include "results.h"

namespace yonder {

// Ends the current driver call with a result. Caught where the call entered the library.
struct Failure {
  Result result;
};

[[noreturn]] inline void fail(Result result) { throw Failure{result}; }

inline void check(Result result) {
  if (result != CUDA_SUCCESS) fail(result);
}

inline void require(bool validValue) {
  if (!validValue) fail(CUDA_ERROR_INVALID_VALUE);
}

inline void requireDevice(int device) {
  if (device != 0) fail(CUDA_ERROR_INVALID_DEVICE);
}

// Says that the current call cannot do something, and fails with CUDA_ERROR_NOT_SUPPORTED.
[[noreturn]] void refuse(const std::string& what);

}  // namespace yonder
