// A library has its own globals in each context, and new ones after a reset, but the worker has one
// context. So the first context to use a library gets it as it was loaded, and each other gets a
// twin: another load of the same image, with kernels of its own.
#pragma once

#include "session/call.h"

namespace yonder {

Object& findInstance(Call& call, Object& object, uint64_t contextId);

// The library or kernel that stands for the program's in a context. It may be awaited.
inline Object& instanceIn(Call& call, Object& object, uint32_t context) {
  uint64_t id = call.session.contexts[context].id;
  bool isIt = object.kind == Kind::kKernel && static_cast<Function&>(object).instanceFor == id;
  return isIt ? object : findInstance(call, object, id);
}

// The kernel that the program knows, for one that may be a twin.
uint32_t originalOf(Object& kernel);

// Unloads the twins of a context that ends.
void dropInstances(Call& call, uint64_t contextId);

}  // namespace yonder
