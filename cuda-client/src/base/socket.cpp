#include "base/socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <memory>

#include "base/messages.h"

namespace yonder {
namespace {

struct Resolved {
  int error;
  std::shared_ptr<addrinfo> addresses;
};

// The resolver has no time-out that a caller can set, so it gets a thread that can be left behind.
std::shared_ptr<addrinfo> resolve(const Endpoint& endpoint, Clock::time_point deadline) {
  auto promise = std::make_shared<std::promise<Resolved>>();
  std::future<Resolved> future = promise->get_future();
  startThread("yonder-resolve", [promise, endpoint] {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    int error = getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), &hints, &found);
    promise->set_value(
        {error, error == 0 ? std::shared_ptr<addrinfo>(found, freeaddrinfo) : nullptr});
  });
  if (future.wait_until(deadline) != std::future_status::ready) {
    throw ConnectionError("its name was not resolved in time");
  }
  Resolved resolved = future.get();
  if (resolved.error != 0) throw ConnectionError(gai_strerror(resolved.error));
  return resolved.addresses;
}

bool isTransient(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

std::string Endpoint::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

Socket Socket::connect(const Endpoint& endpoint, Clock::time_point deadline) {
  std::shared_ptr<addrinfo> addresses = resolve(endpoint, deadline);
  int error = ETIMEDOUT;
  for (addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Socket socket(::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    int descriptor = socket.descriptor_;
    if (descriptor < 0 || (::connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 &&
                           errno != EINPROGRESS)) {
      error = errno;
      continue;
    }
    // An address that swallows packets leaves time for the next.
    Clock::time_point now = Clock::now();
    error = ETIMEDOUT;
    if (socket.await(POLLOUT,
                     address->ai_next == nullptr ? deadline : now + (deadline - now) / 2)) {
      socklen_t size = sizeof error;
      getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) {
      int enabled = 1;
      setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
      return socket;
    }
  }
  throw ConnectionError(errorText(error), error == ECONNREFUSED);
}

size_t Socket::readSome(void* buffer, size_t capacity) {
  ssize_t count = recv(descriptor_, buffer, capacity, MSG_DONTWAIT);
  if (count == 0) throw ConnectionError("the connection was closed");
  if (count < 0 && !isTransient(errno)) throw ConnectionError(errorText(errno));
  return std::max<ssize_t>(count, 0);
}

void Socket::readAll(void* buffer, size_t size, Clock::time_point deadline) {
  Spinner spinner;
  for (size_t got = 0; got < size;) {
    size_t count = readSome(static_cast<char*>(buffer) + got, size - got);
    got += count;
    if (count == 0 && !spinner.spin() && !awaitReadable(deadline)) {
      throw ConnectionError("no answer came in time");
    }
  }
}

void Socket::writeAll(Bytes bytes) {
  for (size_t sent = 0; sent < bytes.size;) {
    ssize_t count = send(descriptor_, static_cast<const char*>(bytes.data) + sent,
                         bytes.size - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else if (isTransient(errno)) {
      await(POLLOUT, Clock::now() + std::chrono::seconds(1));
    } else {
      throw ConnectionError(errorText(errno));
    }
  }
}

bool Socket::awaitReadable(Clock::time_point deadline) { return await(POLLIN, deadline); }

bool Socket::await(short events, Clock::time_point deadline) {
  pollfd watched{descriptor_, events, 0};
  int ready = 0;
  do {
    auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    ready = poll(&watched, 1, static_cast<int>(std::max<int64_t>(left.count(), 0)));
  } while (ready < 0 && errno == EINTR);
  return ready != 0;
}

void Socket::shutDown() { shutdown(descriptor_, SHUT_RDWR); }

void Socket::replaceWith(Socket other) {
  if (dup3(other.descriptor_, descriptor_, O_CLOEXEC) < 0) throw ConnectionError(errorText(errno));
}

void Socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

}  // namespace yonder
