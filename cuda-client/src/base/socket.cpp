#include "base/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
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

// Natively the program would have crashed, and another connection would do no better.
void requireMapped(int error) {
  if (error != EFAULT) return;
  say("a copy names host memory that is not mapped, or that does not allow the access");
  std::abort();
}

// Binds or connects a new socket.
Socket localSocket(const std::string& name, int (*call)(int, const sockaddr*, socklen_t)) {
  Socket socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  if (socket.descriptor() < 0 ||
      call(socket.descriptor(), reinterpret_cast<sockaddr*>(&address), size) != 0) {
    throw ConnectionError("cannot use a Unix socket: " + errorText(errno));
  }
  return socket;
}

ssize_t receiveWithFile(int socket, void* buffer, size_t capacity, SharedFile& passed) {
  iovec vector{buffer, capacity};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  msghdr message{};
  message.msg_iov = &vector;
  message.msg_iovlen = 1;
  message.msg_control = control;
  // With no room for a second descriptor, the kernel closes any more.
  message.msg_controllen = CMSG_LEN(sizeof(int));
  ssize_t count = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    passed = SharedFile(load<int>(CMSG_DATA(header)));
  }
  return count;
}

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

Socket Socket::listenLocally(const std::string& name, int backlog) {
  Socket socket = localSocket(name, bind);
  if (listen(socket.descriptor_, backlog) != 0) throw ConnectionError(errorText(errno));
  return socket;
}

Socket Socket::connectLocally(const std::string& name) { return localSocket(name, ::connect); }

Socket Socket::acceptWaiting() {
  Socket accepted(accept4(descriptor_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (accepted.descriptor_ < 0) throw ConnectionError("no connection came: " + errorText(errno));
  return accepted;
}

size_t Socket::readSome(void* buffer, size_t capacity, SharedFile* passed) {
  ssize_t count = passed == nullptr ? recv(descriptor_, buffer, capacity, MSG_DONTWAIT)
                                    : receiveWithFile(descriptor_, buffer, capacity, *passed);
  if (count == 0) throw ConnectionError("the connection was closed");
  if (count < 0) requireMapped(errno);
  if (count < 0 && !isTransient(errno)) throw ConnectionError(errorText(errno));
  return std::max<ssize_t>(count, 0);
}

void Socket::readAll(void* buffer, size_t size, Clock::time_point deadline, SharedFile* passed) {
  Spinner spinner;
  for (size_t got = 0; got < size;) {
    size_t count = readSome(static_cast<char*>(buffer) + got, size - got, passed);
    got += count;
    if (count == 0 && !spinner.spin() && !awaitReadable(deadline)) {
      throw ConnectionError("no answer came in time");
    }
  }
}

void Socket::writeAll(Bytes first, Bytes second, Bytes third) {
  iovec vectors[] = {{const_cast<void*>(first.data), first.size},
                     {const_cast<void*>(second.data), second.size},
                     {const_cast<void*>(third.data), third.size}};
  msghdr message{};
  message.msg_iov = vectors;
  message.msg_iovlen = std::size(vectors);
  for (size_t left = first.size + second.size + third.size; left > 0;) {
    ssize_t count = sendmsg(descriptor_, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      size_t sent = count;
      left -= sent;
      for (iovec& vector : vectors) {
        size_t taken = std::min(sent, vector.iov_len);
        vector = {static_cast<char*>(vector.iov_base) + taken, vector.iov_len - taken};
        sent -= taken;
      }
    } else if (isTransient(errno)) {
      await(POLLOUT, Clock::now() + std::chrono::seconds(1));
    } else {
      requireMapped(errno);
      throw ConnectionError(errorText(errno));
    }
  }
}

void Socket::signal() {
  if (send(descriptor_, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && !isTransient(errno)) {
    throw ConnectionError(errorText(errno));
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

void Socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

}  // namespace yonder
