// A TCP relay that adds a round-trip delay, for machines that have no netem. It prints the loopback
// port that it listens on, and ends with its standard input.
//
// In front of a gateway it also carries the call stream: where the first answer on a connection
// names a node, the client is given a port of this relay's instead.
//
// Usage: delay_relay HOST PORT ROUND_TRIP_MICROSECONDS

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Target = std::pair<std::string, std::string>;

Clock::duration oneWay;

int serve(const Target& target);

bool sendAll(int socket, const char* bytes, size_t size) {
  for (ssize_t sent = 0; size > 0; bytes += sent, size -= sent) {
    sent = send(socket, bytes, size, MSG_NOSIGNAL);
    if (sent <= 0) return false;
  }
  return true;
}

// A sleep ends late, so the last of the time is spun away.
void waitUntil(Clock::time_point due) {
  std::this_thread::sleep_until(due - std::chrono::microseconds(150));
  while (Clock::now() < due) {
  }
}

// One direction of a connection. One thread takes bytes while another gives out those that are due,
// so the delay does not limit the rate.
class DelayLine {
 public:
  void fillFrom(int socket) {
    for (ssize_t count = 1; count > 0;) {
      size_t offset = taken_ % kCapacity;
      size_t room = std::min({awaitRoom(), kCapacity - offset, kPieceBytes});
      count = std::max<ssize_t>(recv(socket, &ring_[offset], room, 0), 0);
      std::lock_guard lock(mutex_);
      taken_ += count;
      pieces_.push_back({Clock::now() + oneWay, static_cast<size_t>(count)});
      changed_.notify_all();
    }
  }

  // After a failure it goes on taking pieces, so that the other thread comes to its end.
  void drainTo(int socket, int source) {
    for (Piece piece = next(); waitUntil(piece.due), piece.size > 0; piece = next()) {
      if (!sendAll(socket, &ring_[given_ % kCapacity], piece.size)) shutdown(source, SHUT_RDWR);
      std::lock_guard lock(mutex_);
      given_ += piece.size;
      changed_.notify_all();
    }
    shutdown(socket, SHUT_WR);
  }

 private:
  static constexpr size_t kCapacity = 16 << 20;
  static constexpr size_t kPieceBytes = 1 << 20;

  // An empty one is the end.
  struct Piece {
    Clock::time_point due;
    size_t size;
  };

  size_t awaitRoom() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return taken_ - given_ < kCapacity; });
    return kCapacity - (taken_ - given_);
  }

  Piece next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !pieces_.empty(); });
    Piece piece = pieces_.front();
    pieces_.pop_front();
    return piece;
  }

  std::unique_ptr<char[]> ring_{new char[kCapacity]};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Piece> pieces_;
  size_t taken_ = 0;
  size_t given_ = 0;
};

void carry(int from, int to) {
  DelayLine line;
  std::jthread filler([&] { line.fillFrom(from); });
  line.drainTo(to, from);
}

int portFor(const Target& node) {
  static std::mutex mutex;
  static std::map<Target, int> ports;
  std::lock_guard lock(mutex);
  if (!ports.contains(node)) ports[node] = serve(node);
  return ports[node];
}

// docs/handshake.md gives a message's bytes.
std::string redirected(const std::string& body) {
  std::map<std::string, std::string> entries;
  for (size_t start = 0; start < body.size(); start += std::strlen(&body[start]) + 1) {
    std::string entry(&body[start]);
    size_t sign = entry.find('=');
    entries[entry.substr(0, sign)] = entry.substr(sign + 1);
  }
  if (!entries.contains("node.port")) return body;
  entries["node.port"] = std::to_string(portFor({entries["node.host"], entries["node.port"]}));
  entries["node.host"] = "127.0.0.1";
  std::string changed;
  for (const auto& [key, value] : entries) changed += key + '=' + value + '\0';
  return changed;
}

void carryFirstAnswer(int server, int client) {
  char header[8];
  if (recv(server, header, 4, MSG_PEEK | MSG_WAITALL) != 4 || std::memcmp(header, "YNDR", 4) != 0 ||
      recv(server, header, 8, MSG_WAITALL) != 8) {
    return;
  }
  uint32_t length = 0;
  std::memcpy(&length, header + 4, 4);
  std::string body(length, '\0');
  if (recv(server, body.data(), length, MSG_WAITALL) != length) return;
  Clock::time_point due = Clock::now() + oneWay;
  body = redirected(body);
  length = body.size();
  std::memcpy(header + 4, &length, 4);
  body.insert(0, header, sizeof header);
  waitUntil(due);
  sendAll(client, body.data(), body.size());
}

int connectTo(const Target& target) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(target.first.c_str(), target.second.c_str(), &wanted, &found) != 0) return -1;
  int server = socket(found->ai_family, SOCK_STREAM, 0);
  bool connected = connect(server, found->ai_addr, found->ai_addrlen) == 0;
  freeaddrinfo(found);
  if (!connected) close(server);
  return connected ? server : -1;
}

void relay(int client, const Target& target) {
  if (int server = connectTo(target); server >= 0) {
    int on = 1;
    for (int end : {client, server}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::thread forward(carry, client, server);
    carryFirstAnswer(server, client);
    carry(server, client);
    forward.join();
    close(server);
  } else {
    std::fprintf(stderr, "delay_relay: cannot reach %s:%s\n", target.first.c_str(),
                 target.second.c_str());
  }
  close(client);
}

// Returns the port that it listens on.
int serve(const Target& target) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* name = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, name, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, name, &size) != 0) {
    std::perror("delay_relay: cannot listen");
    std::_Exit(1);
  }
  std::thread([listener, target] {
    for (int client; (client = accept(listener, nullptr, nullptr)) >= 0;) {
      std::thread(relay, client, target).detach();
    }
  }).detach();
  return ntohs(address.sin_port);
}

}  // namespace

int main(int count, char** arguments) {
  char* end = nullptr;
  long roundTripUs = count == 4 ? std::strtol(arguments[3], &end, 10) : -1;
  if (roundTripUs < 0 || end == arguments[3] || *end != '\0') {
    std::fputs("usage: delay_relay HOST PORT ROUND_TRIP_MICROSECONDS\n", stderr);
    return 2;
  }
  oneWay = std::chrono::nanoseconds(roundTripUs * 500);
  prctl(PR_SET_TIMERSLACK, 1);
  std::printf("%d\n", serve({arguments[1], arguments[2]}));
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  std::_Exit(0);
}
