#pragma once

#include <atomic>

#include "base/shared_file.h"
#include "base/socket.h"

namespace yonder {

// One end of a ring that carries bytes one way between two processes. SharedRing.java gives the
// layout, the bell, and why nothing in the ring is trusted. One thread at a time either reads or
// writes it, and any may shut it down. Failures throw ConnectionError.
class SharedRing {
 public:
  static constexpr uint64_t kCapacity = 2 << 20;
  static constexpr uint64_t kFileBytes = 4096 + kCapacity;

  SharedRing(const SharedFile& file, Socket bell);
  SharedRing(const SharedRing&) = delete;
  ~SharedRing();

  // The reader's, as in Connection.
  size_t readSome(char* target, size_t capacity);
  bool watch();
  void unwatch();

  // The writer's. The last bytes wait for `publish`.
  void put(Bytes bytes);
  void publish();

  Socket& bell() { return bell_; }
  void shutDown();

 private:
  struct Layout;
  using Word = std::atomic<uint64_t>;

  void awaitRoom(size_t count);
  void announce(Word& counter, Word& sleeps);
  // Says whether the counter still has the value. If so, the bell will ring when it changes.
  bool askForBell(const Word& counter, uint64_t value, Word& sleeps);
  void requireWithinRing(uint64_t filled);

  Layout* shared_;
  Socket bell_;
  uint64_t position_ = 0;
  uint64_t published_ = 0;
  // What the reader's position was when the writer last looked.
  uint64_t freed_ = 0;
  std::atomic<bool> ended_{false};
};

}  // namespace yonder
