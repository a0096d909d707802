#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "link/wire.h"
#include "transport/connection.h"

namespace yonder {

// The stream's bytes, from when they are made until the journal has them, or with no journal the
// worker. Positions count bytes since the stream began: acknowledged <= sent <= published <= head.
//
// The caller's lock admits one producer at a time. Any thread may flush or acknowledge.
class SendRing {
 public:
  static constexpr uint64_t kCapacity = 256 << 20;

  explicit SendRing(Lane& lane);

  // Room for a frame, which counts as made from now on. Blocks while the ring is full.
  char* claim(size_t size) {
    if (head_ == acknowledged_.load(std::memory_order_acquire)) {
      // Starting over whenever the ring is empty keeps it in the cache, and most of it untouched.
      origin_.store(head_, std::memory_order_relaxed);
    } else if (!hasRoom(size)) {
      awaitRoom(size);
    }
    return at(std::exchange(head_, head_ + size));
  }

  // Fills a part of what was just claimed, and has it sent as one payload. One that is lent is not
  // copied, so its bytes must stay as they are until they are acknowledged or recalled.
  void putPayload(uint64_t position, Bytes bytes, Source source);

  // For the producer: copies what is still lent between two positions after all.
  void recall(uint64_t from, uint64_t to);

  uint64_t head() const { return head_; }
  uint64_t published() const { return published_; }
  uint64_t sent() const { return sent_; }
  uint64_t acknowledged() const { return acknowledged_; }

  // For a caller that will flush.
  void publish() { published_ = head_; }

  // A system call only if the sender had gone to sleep.
  void publishToSender() {
    publish();
    if (senderSleeps_ != 0) wakeSender();
  }

  // Sends what is published, unless another thread is doing so.
  void flush();
  void acknowledge(uint64_t position);

  // Goes on over another connection, from a position that is not below the acknowledged one.
  void resume(std::unique_ptr<Connection> connection, uint64_t position);
  void wakeSender();

  // The connection is gone, so nothing waits for room any more.
  void abandon();

  // The sender thread's work. Returns only by throwing ConnectionError.
  [[noreturn]] void drainForever();

 private:
  struct Payload {
    uint64_t position;
    Bytes bytes;

    uint64_t end() const { return position + bytes.size; }
  };

  bool hasRoom(size_t size) const { return head_ + size - acknowledged_ <= kCapacity; }
  char* at(uint64_t position) const { return memory_ + (position - origin_) % kCapacity; }
  void awaitRoom(size_t size);
  // Sends up to the end of the next payload, or else all. Returns how far that is.
  uint64_t send(uint64_t from, uint64_t to);

  Lane& lane_;
  char* memory_;
  uint64_t head_ = 0;
  std::atomic<uint64_t> origin_{0};
  std::atomic<uint64_t> acknowledged_{0};
  std::atomic<int> senderSleeps_{0};
  alignas(64) std::atomic<uint64_t> published_{0};
  alignas(64) std::atomic<uint64_t> sent_{0};
  std::atomic<bool> sending_{false};
  // Where the last payload ends, so that sending small frames takes no lock.
  std::atomic<uint64_t> payloadsEnd_{0};
  std::mutex payloadsMutex_;
  std::deque<Payload> payloads_;
  std::mutex roomMutex_;
  std::condition_variable room_;
  bool abandoned_ = false;
};

}  // namespace yonder
