#pragma once

#include <functional>
#include <optional>

#include "gateway/gateway.h"

namespace yonder {

// Tells the gateway that a client with no worker is alive, and by closing that it no longer is.
// For one thread.
class Presence {
 public:
  // To be called every second or more often.
  void keep(const Placement& placement);
  void end() { socket_.reset(); }

 private:
  std::optional<Socket> socket_;
  Clock::time_point due_;
};

// What the client knows of the worker that it has lost its connections to.
struct Loss {
  enum class Kind { kCut, kSilence, kLeaving };

  Kind kind;
  bool relayed;
  // The bytes of each lane that the client has taken from that worker.
  uint64_t receivedCalls;
  uint64_t receivedSide;
};

// Connects to the same worker again, or for a journaled client to a new one, and says so if that
// takes long. It goes on for as long as the gateway is waiting for a GPU, and for ten minutes while
// nothing answers. Throws Refusal.
Lanes findWorker(Placement& placement, const Loss& loss, Presence& presence,
                 const std::function<void()>& beforeNewWorker);

}  // namespace yonder
