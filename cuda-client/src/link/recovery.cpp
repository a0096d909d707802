#include "link/recovery.h"

#include <thread>

#include "base/messages.h"

namespace yonder {

Lanes findNewWorker(Placement& placement) {
  using namespace std::chrono_literals;
  constexpr auto kPatience = 10min;
  constexpr auto kQuietTime = 2s;
  constexpr auto kLongestPause = 500ms;

  Clock::time_point start = Clock::now();
  Clock::time_point deadline = start + kPatience;
  std::string said;
  for (auto pause = 10ms;; pause = std::min(2 * pause, kLongestPause)) {
    std::string obstacle;
    try {
      obstacle = replace(placement);
      if (obstacle.empty()) return attach(placement);
      deadline = Clock::now() + kPatience;
    } catch (const Refusal& refusal) {
      if (!refusal.mayPass || Clock::now() > deadline) throw;
      obstacle = refusal.what();
    }
    if (Clock::now() - start > kQuietTime && obstacle != said) {
      say("waiting to carry on: " + obstacle);
      said = obstacle;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace yonder
