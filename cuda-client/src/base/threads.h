#pragma once

#include <chrono>
#include <functional>

namespace yonder {

using Clock = std::chrono::steady_clock;

// Starts a thread that lives as long as the process, and takes none of the program's signals.
void startThread(const char* name, std::function<void()> body);

// Busy-waits for a while, since waking a thread costs more than a round trip.
class Spinner {
 public:
  // Pauses briefly. False once it is time to sleep instead.
  bool spin();

  void reset() { started_ = false; }

 private:
  bool started_ = false;
  Clock::time_point deadline_;
};

}  // namespace yonder
