#pragma once

#include <chrono>
#include <functional>

namespace yonder {

using Clock = std::chrono::steady_clock;

// Starts a thread that lives as long as the process, and takes none of the program's signals.
void startThread(const char* name, std::function<void()> body);

// Those that this process may run on.
int coreCount();

// Busy-waits for a while, since waking a thread costs more than a round trip.
class Spinner {
 public:
  // Inside a bulk transfer, where many threads may be waiting and the next piece is near.
  static constexpr std::chrono::microseconds kWithinTransfer{300};

  explicit Spinner(Clock::duration longest = Clock::duration::max()) : longest_(longest) {}

  // Pauses briefly. False once it is time to sleep instead.
  bool spin();

  void reset() { started_ = false; }

 private:
  Clock::duration longest_;
  bool started_ = false;
  Clock::time_point deadline_;
};

}  // namespace yonder
