#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "base/socket.h"

namespace yonder {

// What the client sends on the second lane, which the worker reads even while its driver blocks.
// SideCall.java lists the frames. Thread-safe; failures throw ConnectionError.
class SideLane {
 public:
  explicit SideLane(Socket& socket) : socket_(socket) {}

  void heartbeat();
  void answer(uint64_t request);
  void hostWrite(uint64_t address, Bytes bytes);
  void patch(uint64_t number, Bytes lines);

  uint64_t sent() const { return sent_; }

 private:
  template <uint16_t kNumber, class... Fields>
  void send(Fields... fields);

  Socket& socket_;
  std::mutex mutex_;
  std::string buffer_;
  uint64_t sequence_ = 0;
  std::atomic<uint64_t> sent_{0};
};

}  // namespace yonder
