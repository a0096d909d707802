#include "link/recovery.h"

#include <algorithm>
#include <thread>

#include "base/messages.h"

namespace yonder {

using namespace std::chrono_literals;

void Presence::keep(const Placement& placement) {
  constexpr auto kBeat = 30s;
  constexpr auto kRetry = 1s;
  try {
    char ignored = 0;
    if (socket_.has_value()) socket_->readSome(&ignored, 1);
    if (Clock::now() < due_ && (socket_.has_value() || due_ - Clock::now() <= kRetry)) return;
    if (!socket_.has_value()) socket_.emplace(announce(placement));
    socket_->writeAll({&ignored, 1});
    due_ = Clock::now() + kBeat;
  } catch (const std::runtime_error&) {
    // If the client has been given up, its next request for a worker will say so.
    socket_.reset();
    due_ = Clock::now() + kRetry;
  }
}

Lanes findWorker(Placement& placement, const Loss& loss, Presence& presence,
                 const std::function<void()>& beforeNewWorker) {
  constexpr auto kPatience = 10min;
  constexpr auto kQuietTime = 2s;
  constexpr auto kLongestPause = 500ms;
  Clock::time_point start = Clock::now();
  Clock::time_point deadline = start + kPatience;
  bool mayReturn = loss.kind != Loss::Kind::kLeaving;
  // A silent worker would only be waited for again, so the gateway is asked first.
  bool askFirst = loss.kind == Loss::Kind::kSilence && placement.journaled;
  std::string said;
  for (auto pause = 10ms;; pause = std::min(2 * pause, kLongestPause)) {
    std::string obstacle;
    try {
      if (mayReturn && !std::exchange(askFirst, false)) {
        return reattach(placement, loss.relayed, loss.receivedCalls, loss.receivedSide);
      }
    } catch (const Refusal& refusal) {
      if (!placement.journaled && (!refusal.mayPass || Clock::now() > deadline)) throw;
      mayReturn = refusal.mayPass;
      obstacle = refusal.what();
    }
    try {
      if (placement.journaled) {
        obstacle = replace(placement);
        if (obstacle.empty()) {
          mayReturn = false;
          beforeNewWorker();
          return attach(placement);
        }
        deadline = Clock::now() + kPatience;
        presence.keep(placement);
      }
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
