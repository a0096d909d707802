// Every lane begins as a TCP connection with an attach. That offers the transports which the client
// has, and the worker's answer names the one that it chose.
#pragma once

#include "gateway/handshake.h"
#include "transport/connection.h"

namespace yonder {

// Where a lane's TCP connection went: to the node, or to the gateway's relay.
struct Route {
  Endpoint endpoint;
  bool relayed;
};

// One transport's readiness to carry one lane. Its constructor takes the route and the attach, and
// adds its keys to that. It throws ConnectionError, with the reason, if it cannot be had.
class Offer {
 public:
  virtual ~Offer() = default;

  // The worker has chosen this one.
  virtual std::unique_ptr<Connection> take(Socket socket, const Message& attached) = 0;
};

struct OpenedLane {
  std::unique_ptr<Connection> connection;
  Message attached;
};

// Throws Refusal for settings that no node could satisfy.
void checkTransportSettings();

// Attaches one lane. YONDER_TRANSPORT names a transport that must be had if the caller insists.
// Otherwise TCP will do too, since a running program is worth more. Throws as `exchange` does.
OpenedLane openLane(Socket socket, const Route& route, Message attach, bool insist,
                    Clock::time_point deadline);

}  // namespace yonder
