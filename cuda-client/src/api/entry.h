// Where the program's calls enter the library.
#pragma once

#include <span>

#include "session/failure.h"
#include "session/statistics.h"
#include "session/thread_state.h"

namespace yonder {

struct Symbol {
  const char* baseName;
  int since;
  void* function;
  void* perThreadFunction;
};

std::span<const Symbol> symbols();

Result unsupported(const char* name);

// Turns the exception being handled into a result.
Result resultOfException(const char* name);

// For the error log that cuLogsDumpToMemory reads.
void logFailure(const char* name, Result result);

template <class Body>
Result enter(const char* name, Body body) {
  ThreadState& thread = thisThread;
  thread.callName = name;
  thread.travel = Travel::kLocal;
  Result result = CUDA_SUCCESS;
  try {
    result = body();
  } catch (const Failure& failure) {
    result = failure.result;
  } catch (const std::exception&) {
    result = resultOfException(name);
  }
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) logFailure(name, result);
  if (Statistics* statistics = Statistics::active.load(std::memory_order_acquire)) {
    statistics->countCall(thread.travel);
  }
  return result;
}

template <class Body>
Result enterPerThread(const char* name, Body body) {
  thisThread.perThreadDefault = true;
  Result result = enter(name, body);
  thisThread.perThreadDefault = false;
  return result;
}

}  // namespace yonder
