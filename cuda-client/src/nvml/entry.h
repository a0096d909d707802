// Where the program's NVML calls enter the library.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/messages.h"
#include "nvml/abi.h"

namespace yonder {

struct NvmlFailure {
  Result result;
};

// NVML's callers ask for everything, and take "not supported" as an ordinary answer, so a question
// is refused in silence. Any other call would change the card. It gets the answer that a user
// without privileges gets, since nvidia-smi would take "not supported" for a warning, and succeed.
inline Result unsupported(std::string_view name) {
  for (const char* word :
       {"Get", "Query", "Event", "OnSameBoard", "GpmSample", "Validate", "Affinity"}) {
    if (name.find(word) != std::string_view::npos) return kNvmlNotSupported;
  }
  say(std::string(name) + " is refused: Yonder's NVML is read-only");
  return kNvmlNoPermission;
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
