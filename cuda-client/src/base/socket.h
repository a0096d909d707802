#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/threads.h"

namespace yonder {

// A connection failed, or could not be made. The text is for the user.
struct ConnectionError : std::runtime_error {
  explicit ConnectionError(const std::string& text, bool refused = false)
      : std::runtime_error(text), refused(refused) {}

  // The machine answered that nothing listens there.
  bool refused;
};

struct Endpoint {
  std::string host;
  std::string port;

  std::string text() const;
};

// A TCP connection. One thread may read while another writes. Failures throw ConnectionError.
class Socket {
 public:
  static Socket connect(const Endpoint& endpoint, Clock::time_point deadline);

  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket() { close(); }

  int descriptor() const { return descriptor_; }

  // Takes what has arrived, without waiting. Returns the count, perhaps 0.
  size_t readSome(void* buffer, size_t capacity);
  void readAll(void* buffer, size_t size, Clock::time_point deadline);
  void writeAll(Bytes bytes);

  // False if the deadline came first.
  bool awaitReadable(Clock::time_point deadline);

  // Ends the connection for every process that has it, and wakes whoever waits on it.
  void shutDown();
  void close();

  // Takes over another connection. The descriptor stays the same, for the threads that hold it.
  void replaceWith(Socket other);

 private:
  bool await(short events, Clock::time_point deadline);

  int descriptor_;
};

}  // namespace yonder
