#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/socket.h"

namespace yonder {

// A worker sends a heartbeat each second, so one that is silent for this long is gone.
constexpr std::chrono::seconds kHeartbeat{1};
constexpr std::chrono::seconds kSilenceLimit{10};

// Fewer bytes than this are not worth treating apart from their frame.
constexpr size_t kBulkBytes = 256 << 10;

// One ordered, flow-controlled byte channel to a worker, in both directions, over some transport.
// One thread may read while another writes. Failures throw ConnectionError.
class Connection {
 public:
  virtual ~Connection() = default;

  // For --stats.
  virtual std::string description() const = 0;

  // Whether the worker can pass memory to this process.
  virtual bool sharesMemory() const { return false; }

  // Takes what has arrived, and returns the count, perhaps 0. It waits for nothing but the rest of
  // a write that the other side has begun.
  virtual size_t readSome(void* buffer, size_t capacity) = 0;

  // For the reader. Returns when a read may find something. False if the deadline came first.
  virtual bool awaitReadable(Clock::time_point deadline) = 0;

  // Writes all of both. The second is one payload, which its reader will take into one place.
  virtual void write(Bytes first, Bytes payload) = 0;

  // For a reader that waits for several connections. After a `watch` that says true, the descriptor
  // becomes readable when there is something to read. After one that says false, there is already.
  virtual int descriptor() const = 0;
  virtual bool watch() { return true; }
  // Nobody waits on the descriptor, so the other side need not wake it.
  virtual void unwatch() {}

  // From any thread. Ends it for both sides, and wakes whoever waits on it.
  virtual void shutDown() = 0;

  // In the child of a fork: closes the descriptors, and takes no lock.
  virtual void closeInChild() = 0;

  // The limit is on silence, not on a slow network's time for the whole.
  void readAll(void* buffer, size_t size) {
    Spinner spinner;
    for (size_t got = 0; got < size;) {
      size_t count = readSome(static_cast<char*>(buffer) + got, size - got);
      got += count;
      if (count == 0 && !spinner.spin() && !awaitReadable(Clock::now() + kSilenceLimit)) {
        throw ConnectionError("no answer came in time");
      }
    }
  }
};

// One of a stream's two lanes, which has one connection after another.
class Lane {
 public:
  explicit Lane(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {}

  // For its reader and its writer, which the caller of `replaceWith` must keep out.
  Connection* operator->() const { return connection_.get(); }

  void replaceWith(std::unique_ptr<Connection> next) {
    std::lock_guard lock(mutex_);
    connection_.swap(next);
  }

  // These are for any thread.

  void shutDown() {
    std::lock_guard lock(mutex_);
    connection_->shutDown();
  }

  std::string description() const {
    std::lock_guard lock(mutex_);
    return connection_->description();
  }

  bool sharesMemory() const {
    std::lock_guard lock(mutex_);
    return connection_->sharesMemory();
  }

 private:
  mutable std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace yonder
