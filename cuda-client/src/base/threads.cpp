#include "base/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace yonder {
namespace {

// With few cores, a spinning thread takes the one that the thread it waits for needs.
Clock::duration spinTime() { return std::chrono::microseconds(coreCount() >= 8 ? 2000 : 30); }

}  // namespace

int coreCount() {
  cpu_set_t cores;
  // It fails where there are more than the set holds.
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void startThread(const char* name, std::function<void()> body) {
  struct AllSignalsBlocked {
    sigset_t previous{};
    AllSignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      // A callback's own faults must still reach the program's handlers.
      for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
      pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
  } blocked;
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

bool Spinner::spin() {
  static const Clock::duration kSpinTime = spinTime();
  if (!started_) {
    started_ = true;
    deadline_ = Clock::now() + std::min(kSpinTime, longest_);
  }
#if defined(__x86_64__)
  for (int pauses = 0; pauses < 4; pauses++) __builtin_ia32_pause();
#endif
  return Clock::now() < deadline_;
}

}  // namespace yonder
