#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/socket.h"
#include "link/wire.h"

namespace yonder {

// A worker sends a heartbeat each second, so one that is silent for this long is gone.
constexpr std::chrono::seconds kHeartbeat{1};
constexpr std::chrono::seconds kSilenceLimit{10};

// Cuts a lane into notices. For one thread at a time. Failures throw ConnectionError.
class NoticeReader {
 public:
  explicit NoticeReader(Socket& socket) : socket_(socket), buffer_(64 << 10) {}

  // The next header, if it has arrived. Its body must be read before the next call.
  std::optional<NoticeHeader> next();

  // A large body goes straight from the socket to its place.
  void readBody(void* target, size_t size);
  std::string readBody(const NoticeHeader& header);

  // Starts on another connection, where the given number of the worker's bytes came before.
  void restart(uint64_t position) {
    start_ = end_ = 0;
    taken_ = position;
  }
  // The bytes of this worker's notices that have been read whole.
  uint64_t taken() const { return taken_; }
  bool hasBuffered() const { return end_ - start_ >= sizeof(NoticeHeader); }
  uint64_t received() const { return received_; }

 private:
  Socket& socket_;
  std::vector<char> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  uint64_t taken_ = 0;
  uint64_t noticeEnd_ = 0;
  size_t bodyLeft_ = 0;
  std::atomic<uint64_t> received_{0};
};

}  // namespace yonder
