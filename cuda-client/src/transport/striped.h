#pragma once

#include <atomic>
#include <vector>

#include "transport/connection.h"
#include "transport/crew.h"

namespace yonder {

// A connection over several sockets, which is still one ordered stream of bytes. StripedLane.java
// gives the records. The further streams are joined when a large payload first passes either way.
// If that fails, everything goes on over the main socket.
class StripedConnection final : public Connection {
 public:
  // Opens the stream of an index, or with the last index the socket for receipts. Several threads
  // call it at once. It throws std::runtime_error.
  using Join = std::function<Socket(int index)>;

  StripedConnection(Socket main, int streams, Join join);

  std::string description() const override;
  size_t readSome(void* buffer, size_t capacity) override;
  bool awaitReadable(Clock::time_point deadline) override;
  void write(Bytes first, Bytes payload) override;
  int descriptor() const override { return main_.descriptor(); }
  bool watch() override;
  void shutDown() override;
  void closeInChild() override;

 private:
  struct Record {
    uint32_t inlineBytes;
    uint32_t stripedBytes;
  };

  // Says whether the streams are there. The crew is the caller's own.
  bool join(Crew& crew);
  bool readHeader();
  size_t readInline(char* target, size_t capacity);
  size_t readStriped(char* target, size_t capacity);
  void writeRecord(Bytes first, Bytes second, size_t stripedBytes);
  void awaitReceipts();
  size_t sliceStart(size_t size, int stream) const { return size * stream / streams_; }
  void inParallel(Crew& crew, const std::function<void(int)>& move);

  Socket main_;
  const int streams_;
  const Join join_;
  std::mutex joinMutex_;
  bool joinTried_ = false;
  // Filled once, before `joined_` is set.
  std::vector<Socket> sockets_;
  std::atomic<bool> joined_{false};
  std::atomic<bool> ended_{false};

  // The reader's.
  Crew readers_;
  std::vector<char> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t inlineLeft_ = 0;
  size_t stripedBytes_ = 0;
  size_t stripedRead_ = 0;
  uint64_t recordsRead_ = 0;

  // The writer's.
  Crew writers_;
  size_t unconfirmed_ = 0;
};

}  // namespace yonder
