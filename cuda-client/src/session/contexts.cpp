#include "session/contexts.h"

#include "session/failure.h"
#include "session/session.h"

namespace yonder {
namespace {

void followTop(const Session& session) {
  ThreadState& thread = thisThread;
  thread.current = thread.contextRuns == 0 ? 0 : thread.contextStack[thread.contextRuns - 1].number;
  thread.context = session.contexts[thread.current].green != 0 ? kPrimaryContext : thread.current;
}

}  // namespace

uint32_t contextNumber(const Session& session, Handle context) {
  if (context == nullptr && thisThread.hasContext()) return thisThread.current;
  uint32_t number = session.objects.numberOfContext(context);
  if (number == kNoContext || session.contexts[number].id == 0) fail(CUDA_ERROR_INVALID_CONTEXT);
  return number;
}

uint32_t activeContextNumber(const Session& session, Handle context) {
  uint32_t number = contextNumber(session, context);
  if (!session.contexts[number].active) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return number;
}

void requireContext(const Session& session) { activeContextNumber(session, nullptr); }

void pushContext(const Session& session, uint32_t number) {
  ThreadState& thread = thisThread;
  if (!thread.hasContext() || thread.current != number) {
    if (thread.contextRuns == std::size(thread.contextStack)) fail(CUDA_ERROR_OUT_OF_MEMORY);
    thread.contextStack[thread.contextRuns++] = {number, 0};
  }
  thread.contextStack[thread.contextRuns - 1].count++;
  followTop(session);
}

void popContext(const Session& session) {
  ThreadState& thread = thisThread;
  if (!thread.hasContext()) return;
  if (--thread.contextStack[thread.contextRuns - 1].count == 0) thread.contextRuns--;
  followTop(session);
}

}  // namespace yonder
