#include "transport/tcp.h"

#include <algorithm>
#include <charconv>

#include "gateway/settings.h"
#include "transport/striped.h"

namespace yonder {

int tcpStreams() {
  constexpr int kMost = 16;
  constexpr int kMostByDefault = 6;
  std::string text = variable("YONDER_STREAMS");
  if (text.empty()) return std::clamp(coreCount() / 2, 1, kMostByDefault);
  int streams = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, streams).ptr != end || streams < 1 || streams > kMost) {
    throw Refusal("YONDER_STREAMS is \"" + text + "\", but must be a number from 1 to 16");
  }
  return streams;
}

TcpOffer::TcpOffer(const Route& route, Message& attach)
    : node_(route.endpoint),
      attach_(attach),
      streams_(route.relayed || attach.number("lane") != 0 ? 1 : tcpStreams()) {
  if (streams_ > 1) attach.with("tcp.streams", streams_);
}

std::unique_ptr<Connection> TcpOffer::take(Socket socket, const Message& attached) {
  if (!attached.has("tcp.streams")) return std::make_unique<SocketConnection>(std::move(socket));
  uint64_t granted = attached.number("tcp.streams");
  if (granted < 2 || std::cmp_greater(granted, streams_)) {
    throw ConnectionError("it granted " + std::to_string(granted) + " streams");
  }
  attach_.with("reattach", 1).with("tcp.bundle", attached.text("tcp.bundle"));
  auto join = [node = node_, request = attach_](int index) {
    constexpr std::chrono::seconds kTimeout{3};
    Clock::time_point deadline = Clock::now() + kTimeout;
    Socket stream = Socket::connect(node, deadline);
    Message(request).with("join", index).exchange(stream, "attached", deadline);
    return stream;
  };
  return std::make_unique<StripedConnection>(std::move(socket), static_cast<int>(granted), join);
}

}  // namespace yonder
