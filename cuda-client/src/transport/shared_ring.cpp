#include "transport/shared_ring.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/messages.h"

namespace yonder {
namespace {

// A long write is published in such steps, so that both ends copy at once.
constexpr uint64_t kStepBytes = 128 << 10;

}  // namespace

struct SharedRing::Layout {  // NOLINT(clang-analyzer-optin.performance.Padding)
  alignas(128) Word written;
  alignas(128) Word read;
  alignas(128) Word readerSleeps;
  alignas(128) Word writerSleeps;
  alignas(4096) char bytes[kCapacity];
};

SharedRing::SharedRing(const SharedFile& file, Socket bell) : bell_(std::move(bell)) {
  static_assert(sizeof(Layout) == kFileBytes && Word::is_always_lock_free);
  if (!file.isSealedAt(kFileBytes)) throw ConnectionError("its ring is not sealed at its size");
  shared_ = reinterpret_cast<Layout*>(file.map(nullptr, 0, kFileBytes));
  if (shared_ == nullptr) throw ConnectionError("cannot map its ring: " + errorText(errno));
  madvise(shared_, kFileBytes, MADV_DONTFORK);
}

SharedRing::~SharedRing() { munmap(shared_, kFileBytes); }

size_t SharedRing::readSome(char* target, size_t capacity) {
  bool hadEnded = ended_;
  uint64_t arrived = shared_->written - position_;
  requireWithinRing(arrived);
  if (arrived == 0) {
    if (hadEnded) throw ConnectionError("the connection was closed");
    return 0;
  }
  size_t count = std::min<uint64_t>(arrived, capacity);
  size_t offset = position_ % kCapacity;
  size_t straight = std::min<uint64_t>(count, kCapacity - offset);
  std::memcpy(target, shared_->bytes + offset, straight);
  std::memcpy(target + straight, shared_->bytes, count - straight);
  position_ += count;
  announce(shared_->read, shared_->writerSleeps);
  return count;
}

bool SharedRing::watch() { return askForBell(shared_->written, position_, shared_->readerSleeps); }

void SharedRing::unwatch() { shared_->readerSleeps = 0; }

void SharedRing::put(Bytes bytes) {
  while (bytes.size > 0) {
    size_t offset = position_ % kCapacity;
    Bytes step = bytes.first(std::min(kStepBytes, kCapacity - offset));
    if (ended_ || position_ + step.size - freed_ > kCapacity) awaitRoom(step.size);
    std::memcpy(shared_->bytes + offset, step.data, step.size);
    position_ += step.size;
    bytes = bytes.after(step.size);
    if (position_ - published_ >= kStepBytes) publish();
  }
}

void SharedRing::publish() {
  if (std::exchange(published_, position_) != position_) {
    announce(shared_->written, shared_->readerSleeps);
  }
}

void SharedRing::shutDown() {
  ended_ = true;
  bell_.shutDown();
}

void SharedRing::awaitRoom(size_t count) {
  publish();
  for (Spinner spinner(Spinner::kWithinTransfer); !ended_;) {
    uint64_t read = shared_->read;
    requireWithinRing(position_ - read);
    freed_ = read;
    if (position_ + count - freed_ <= kCapacity) return;
    if (!spinner.spin() && askForBell(shared_->read, read, shared_->writerSleeps)) {
      bell_.awaitReadable(Clock::now() + std::chrono::seconds(1));
    }
  }
  throw ConnectionError("the connection was closed");
}

void SharedRing::announce(Word& counter, Word& sleeps) {
  counter = position_;
  if (sleeps == 0) return;
  sleeps = 0;
  try {
    bell_.signal();
  } catch (const ConnectionError&) {
    ended_ = true;
  }
}

bool SharedRing::askForBell(const Word& counter, uint64_t value, Word& sleeps) {
  try {
    char earlier[64];
    bell_.readSome(earlier, sizeof earlier);
  } catch (const ConnectionError&) {
    ended_ = true;
  }
  sleeps = 1;
  return !ended_ && counter == value;
}

void SharedRing::requireWithinRing(uint64_t filled) {
  if (filled <= kCapacity) return;
  shutDown();
  throw ConnectionError("the shared ring is damaged");
}

}  // namespace yonder
