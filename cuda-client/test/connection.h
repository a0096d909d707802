#pragma once

#include <sys/socket.h>

#include <array>

#include "harness.h"
#include "transport/tcp.h"

namespace yonder::test {

// Two sockets that are joined to each other.
struct Connection {
  static std::array<int, 2> join() {
    std::array<int, 2> pair{};
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()) == 0);
    return pair;
  }

  // Takes the near socket over.
  Lane nearLane() { return Lane(std::make_unique<SocketConnection>(std::move(near))); }

  std::array<int, 2> descriptors = join();
  Socket near{descriptors[0]};
  Socket far{descriptors[1]};
};

}  // namespace yonder::test
