#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "link/wire.h"
#include "transport/connection.h"

namespace yonder {

// What the client sends on the second lane, which the worker reads even while its driver blocks.
// SideCall.java lists the frames. Like the first lane's, they are kept until acknowledged.
//
// Thread-safe. Making a frame never blocks, so the threads that read the first lane may do it.
class SideLane {
 public:
  explicit SideLane(Lane& lane) : lane_(lane) {}

  void heartbeat();
  void goodbye();
  // An answer carries the request that it answers, and so can be replayed without the client.
  void answer(const NoticeHeader& request, Bytes fetched);
  void patch(uint64_t number, Bytes lines);
  void observed(const NoticeHeader& notice, Bytes body);

  // Throws ConnectionError.
  void flush();
  // The same, unless another thread is sending.
  void tryFlush();

  uint64_t head();
  uint64_t acknowledged();
  uint64_t sent() const { return sent_; }
  void acknowledge(uint64_t position);

  // Goes on over another connection, from a position that is not below the acknowledged one.
  void resume(std::unique_ptr<Connection> connection, uint64_t position);

 private:
  template <uint16_t kNumber, class... Fields>
  void make(Fields... fields);
  void send();

  Lane& lane_;
  std::mutex sendMutex_;
  std::string sending_;
  std::atomic<uint64_t> sent_{0};

  std::mutex mutex_;
  std::string kept_;
  uint64_t keptFrom_ = 0;
  uint64_t acknowledged_ = 0;
  uint64_t sequence_ = 0;
};

}  // namespace yonder
