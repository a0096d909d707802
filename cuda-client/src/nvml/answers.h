// How NVML's functions check their arguments and give their results.
#pragma once

#include <cstring>
#include <string>

#include "nvml/entry.h"

namespace yonder {

inline void require(bool holds, Result otherwise = kNvmlInvalidArgument) {
  if (!holds) throw NvmlFailure{otherwise};
}

template <class Target, class Value>
Result answer(Target* target, Value value) {
  require(target != nullptr);
  *target = static_cast<Target>(value);
  return kNvmlSuccess;
}

inline Result answerText(char* target, uint32_t capacity, const std::string& text) {
  require(target != nullptr);
  require(text.size() < capacity, kNvmlInsufficientSize);
  std::memcpy(target, text.c_str(), text.size() + 1);
  return kNvmlSuccess;
}

}  // namespace yonder
