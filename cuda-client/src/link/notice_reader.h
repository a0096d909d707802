#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "link/wire.h"
#include "transport/connection.h"

namespace yonder {

// Cuts a lane into notices. For one thread at a time. Failures throw ConnectionError.
class NoticeReader {
 public:
  explicit NoticeReader(Lane& lane) : lane_(lane), buffer_(64 << 10) {}

  // The next header, if it has arrived. Its body must be read before the next call.
  std::optional<NoticeHeader> next();

  // A large body goes straight from the connection to its place.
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
  Lane& lane_;
  std::vector<char> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  uint64_t taken_ = 0;
  uint64_t noticeEnd_ = 0;
  size_t bodyLeft_ = 0;
  std::atomic<uint64_t> received_{0};
};

}  // namespace yonder
