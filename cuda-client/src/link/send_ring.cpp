#include "link/send_ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/messages.h"

namespace yonder {
namespace {

// The same pages twice in a row, so that no frame is ever split by the ring's end.
char* mapTwice(size_t size) {
  int file = memfd_create("yonder-stream", MFD_CLOEXEC);
  auto* base = static_cast<char*>(
      mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  auto mapAt = [&](char* address) {
    return mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == address;
  };
  bool mapped = file >= 0 && base != MAP_FAILED && ftruncate(file, static_cast<off_t>(size)) == 0 &&
                mapAt(base) && mapAt(base + size);
  int error = errno;
  if (file >= 0) close(file);
  if (!mapped) throw ConnectionError("cannot map the call stream's ring: " + errorText(error));
  madvise(base, 2 * size, MADV_DONTFORK);
  return base;
}

}  // namespace

SendRing::SendRing(Lane& lane) : lane_(lane), memory_(mapTwice(kCapacity)) {}

void SendRing::putPayload(uint64_t position, Bytes bytes, Source source) {
  if (source == Source::kCopied || bytes.size < kBulkBytes) {
    bytes.data = std::memcpy(at(position), bytes.data, bytes.size);
  }
  if (bytes.size < kBulkBytes) return;
  std::lock_guard lock(payloadsMutex_);
  while (!payloads_.empty() && payloads_.front().end() <= acknowledged_) payloads_.pop_front();
  payloadsEnd_ = payloads_.emplace_back(Payload{position, bytes}).end();
}

void SendRing::recall(uint64_t from, uint64_t to) {
  if (std::min<uint64_t>(to, payloadsEnd_) <= std::max<uint64_t>(from, acknowledged_)) return;
  while (sending_.exchange(true)) std::this_thread::yield();
  {
    std::lock_guard lock(payloadsMutex_);
    for (auto& [position, bytes] : payloads_) {
      if (position >= from && position < to && position + bytes.size > acknowledged_) {
        bytes.data = std::memmove(at(position), bytes.data, bytes.size);
      }
    }
  }
  sending_ = false;
  wakeSender();
}

uint64_t SendRing::send(uint64_t from, uint64_t to) {
  Payload next{to, {}};
  if (payloadsEnd_ > from) {
    std::lock_guard lock(payloadsMutex_);
    auto found = std::ranges::upper_bound(payloads_, from, {}, &Payload::end);
    if (found != payloads_.end() && found->position < to) {
      // A new connection may start inside a payload.
      next.position = std::max(from, found->position);
      next.bytes = found->bytes.after(next.position - found->position);
    }
  }
  lane_->write({at(from), next.position - from}, next.bytes);
  return next.end();
}

void SendRing::flush() {
  while (published_ > sent_ && !sending_.exchange(true)) {
    try {
      sent_ = send(sent_, published_);
    } catch (const ConnectionError&) {
      sending_ = false;
      throw;
    }
    sending_ = false;
  }
}

void SendRing::resume(std::unique_ptr<Connection> connection, uint64_t position) {
  // The old connection is shut down, so whoever is sending is about to fail.
  while (sending_.exchange(true)) std::this_thread::yield();
  lane_.replaceWith(std::move(connection));
  sent_ = position;
  sending_ = false;
}

void SendRing::acknowledge(uint64_t position) {
  if (position > published_) throw ProtocolError("it acknowledged more than was sent");
  std::lock_guard lock(roomMutex_);
  if (position > acknowledged_) acknowledged_ = position;
  room_.notify_all();
}

void SendRing::abandon() {
  std::lock_guard lock(roomMutex_);
  abandoned_ = true;
  room_.notify_all();
}

void SendRing::awaitRoom(size_t size) {
  publishToSender();
  std::unique_lock lock(roomMutex_);
  room_.wait(lock, [&] { return abandoned_ || hasRoom(size); });
  if (abandoned_) throw ConnectionError("the connection is gone");
}

void SendRing::wakeSender() {
  senderSleeps_ = 0;
  senderSleeps_.notify_one();
}

void SendRing::drainForever() {
  Spinner spinner;
  while (true) {
    if (published_ > sent_ && !sending_) {
      flush();
      spinner.reset();
    } else if (!spinner.spin()) {
      senderSleeps_ = 1;
      // A thread that is sending looks again when it has finished.
      if (published_ == sent_ || sending_) senderSleeps_.wait(1);
      senderSleeps_ = 0;
      spinner.reset();
    }
  }
}

}  // namespace yonder
