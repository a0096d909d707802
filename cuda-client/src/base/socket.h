#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/shared_file.h"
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

// A stream socket. One thread may read while another writes. Failures throw ConnectionError.
class Socket {
 public:
  static Socket connect(const Endpoint& endpoint, Clock::time_point deadline);

  // Abstract Unix sockets, which the processes of one network namespace can reach.
  static Socket listenLocally(const std::string& name, int backlog);
  static Socket connectLocally(const std::string& name);
  // A listener's next connection, which must have been made already.
  Socket acceptWaiting();

  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket() { close(); }

  int descriptor() const { return descriptor_; }

  // Takes what has arrived, without waiting. Returns the count, perhaps 0. A descriptor that came
  // with the bytes is closed, unless there is a file to take it.
  size_t readSome(void* buffer, size_t capacity, SharedFile* passed = nullptr);
  void readAll(void* buffer, size_t size, Clock::time_point deadline, SharedFile* passed = nullptr);
  void writeAll(Bytes first, Bytes second = {}, Bytes third = {});

  // Sends one byte, unless the socket is full of them.
  void signal();

  // False if the deadline came first.
  bool awaitReadable(Clock::time_point deadline);

  // Ends the connection for every process that has it, and wakes whoever waits on it.
  void shutDown();
  void close();

 private:
  bool await(short events, Clock::time_point deadline);

  int descriptor_;
};

}  // namespace yonder
