#pragma once

#include "session/call.h"

namespace yonder {

// Frees the memory that ends with a context. No work may still use it.
void releaseMemory(Call& call, uint32_t context);

// Takes an allocation from the program, and returns what frees it once no work can use it, or
// null. Fails unless the address is the start of memory that cuMemFree takes.
std::function<void(Call&)> retire(Call& call, uint64_t address);

// An object is about to be forgotten, and has been.
void beforeForgetting(Call& call, const Object& object);
void afterForgetting(Call& call, Kind kind);

}  // namespace yonder
