// Where the program's NVML calls enter the library.
#pragma once

#include <exception>
#include <string>

#include "base/messages.h"
#include "nvml/abi.h"

namespace yonder {

struct NvmlFailure {
  Result result;
};

inline Result unsupported(const char* name) {
  say(std::string(name) + " is not supported");
  return kNvmlNotSupported;
}

template <class Body>
Result enter(const char* name, Body body) {
  try {
    return body();
  } catch (const NvmlFailure& failure) {
    return failure.result;
  } catch (const std::exception& error) {
    say(std::string(name) + " failed: " + error.what());
    return kNvmlUnknown;
  }
}

}  // namespace yonder
