#include "transport/striped.h"

#include <algorithm>
#include <optional>

namespace yonder {
namespace {

constexpr size_t kMostStripedBytes = 1 << 20;
constexpr size_t kMostUnconfirmedRecords = 24;
constexpr size_t kRecordsPerReceipt = 4;
constexpr size_t kBufferBytes = 64 << 10;

}  // namespace

StripedConnection::StripedConnection(Socket main, int streams, Join join)
    : main_(std::move(main)),
      streams_(streams),
      join_(std::move(join)),
      readers_("yonder-stripe-r", streams),
      buffer_(kBufferBytes),
      writers_("yonder-stripe-w", streams) {}

std::string StripedConnection::description() const {
  return joined_ ? "tcp with " + std::to_string(streams_) + " bulk streams" : "tcp";
}

bool StripedConnection::join(Crew& crew) {
  if (joined_) return true;
  std::lock_guard lock(joinMutex_);
  if (std::exchange(joinTried_, true)) return joined_;
  std::vector<std::optional<Socket>> sockets(streams_ + 1);
  crew.run([&](int member) {
    try {
      for (int index = member; index <= streams_; index += streams_) {
        sockets[index].emplace(join_(index));
      }
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
      // Its place stays empty.
    }
  });
  for (std::optional<Socket>& socket : sockets) {
    if (!socket) {
      sockets_.clear();
      return false;
    }
    sockets_.push_back(std::move(*socket));
  }
  joined_ = true;
  if (ended_) shutDown();
  return true;
}

size_t StripedConnection::readSome(void* buffer, size_t capacity) {
  if (inlineLeft_ == 0 && stripedRead_ == stripedBytes_ && !readHeader()) return 0;
  auto* target = static_cast<char*>(buffer);
  return inlineLeft_ > 0 ? readInline(target, capacity) : readStriped(target, capacity);
}

bool StripedConnection::watch() {
  if (inlineLeft_ > 0) return end_ == start_;
  return stripedRead_ == stripedBytes_ && end_ - start_ < sizeof(Record);
}

bool StripedConnection::awaitReadable(Clock::time_point deadline) {
  return !watch() || main_.awaitReadable(deadline);
}

bool StripedConnection::readHeader() {
  if (end_ - start_ < sizeof(Record)) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    end_ += main_.readSome(buffer_.data() + end_, buffer_.size() - end_);
    if (end_ < sizeof(Record)) return false;
  }
  auto record = load<Record>(buffer_.data(), start_);
  bool isBulk = record.stripedBytes > 0 || record.inlineBytes >= kBulkBytes;
  bool hasStreams = isBulk && join(readers_);
  if (record.stripedBytes > kMostStripedBytes ||
      (record.stripedBytes == 0 ? record.inlineBytes == 0 : !hasStreams)) {
    throw ConnectionError("it sent an impossible record");
  }
  start_ += sizeof record;
  inlineLeft_ = record.inlineBytes;
  stripedBytes_ = record.stripedBytes;
  stripedRead_ = 0;
  return true;
}

size_t StripedConnection::readInline(char* target, size_t capacity) {
  size_t count = std::min(capacity, inlineLeft_);
  if (end_ > start_) {
    count = std::min(count, end_ - start_);
    std::memcpy(target, &buffer_[start_], count);
    start_ += count;
  } else {
    count = main_.readSome(target, count);
  }
  inlineLeft_ -= count;
  return count;
}

size_t StripedConnection::readStriped(char* target, size_t capacity) {
  size_t count = std::min(capacity, stripedBytes_ - stripedRead_);
  inParallel(readers_, [&](int stream) {
    size_t from = std::max(sliceStart(stripedBytes_, stream), stripedRead_);
    size_t to = std::min(sliceStart(stripedBytes_, stream + 1), stripedRead_ + count);
    for (Spinner spinner(Spinner::kWithinTransfer); from < to;) {
      size_t got = sockets_[stream].readSome(target + (from - stripedRead_), to - from);
      from += got;
      if (got == 0 && !spinner.spin() &&
          !sockets_[stream].awaitReadable(Clock::now() + kSilenceLimit)) {
        throw ConnectionError("no answer came in time");
      }
    }
  });
  stripedRead_ += count;
  if (stripedRead_ == stripedBytes_ && ++recordsRead_ % kRecordsPerReceipt == 0) {
    sockets_.back().signal();
  }
  return count;
}

void StripedConnection::write(Bytes first, Bytes payload) {
  while (payload.size >= kBulkBytes && join(writers_)) {
    Bytes record = payload.first(kMostStripedBytes);
    awaitReceipts();
    writeRecord(std::exchange(first, {}), {}, record.size);
    inParallel(writers_, [&](int stream) {
      sockets_[stream].writeAll(
          record.first(sliceStart(record.size, stream + 1)).after(sliceStart(record.size, stream)));
    });
    unconfirmed_++;
    payload = payload.after(record.size);
  }
  if (first.size + payload.size > 0) writeRecord(first, payload, 0);
}

void StripedConnection::writeRecord(Bytes first, Bytes second, size_t stripedBytes) {
  Record record{static_cast<uint32_t>(first.size + second.size),
                static_cast<uint32_t>(stripedBytes)};
  main_.writeAll(Bytes::of(record), first, second);
}

void StripedConnection::awaitReceipts() {
  while (unconfirmed_ >= kMostUnconfirmedRecords) {
    char receipts[kMostUnconfirmedRecords / kRecordsPerReceipt];
    size_t count = sockets_.back().readSome(receipts, sizeof receipts);
    unconfirmed_ -= count * kRecordsPerReceipt;
    if (count == 0) sockets_.back().awaitReadable(Clock::now() + kHeartbeat);
  }
}

void StripedConnection::inParallel(Crew& crew, const std::function<void(int)>& move) {
  std::atomic<bool> failed{false};
  std::string reason;
  crew.run([&](int stream) {
    try {
      move(stream);
    } catch (const ConnectionError& error) {
      if (!failed.exchange(true)) reason = error.what();
      // This wakes the rest of the crew.
      shutDown();
    }
  });
  if (failed) throw ConnectionError(reason);
}

void StripedConnection::shutDown() {
  ended_ = true;
  main_.shutDown();
  if (!joined_) return;
  for (Socket& socket : sockets_) socket.shutDown();
}

void StripedConnection::closeInChild() {
  main_.close();
  if (joined_) sockets_.clear();
}

}  // namespace yonder
