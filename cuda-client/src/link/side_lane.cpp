#include "link/side_lane.h"

#include <algorithm>
#include <tuple>

namespace yonder {
namespace {

enum : uint16_t { kBeat = 1, kAnswer, kPatch, kObserved, kGoodbye };

template <uint16_t kNumber, class... Fields>
struct SideFrame {
  static constexpr uint16_t kCall = kNumber;
  std::tuple<Fields...> fields;

  template <class Visitor>
  auto visit(Visitor visitor) const {
    return std::apply(visitor, fields);
  }
};

}  // namespace

template <uint16_t kNumber, class... Fields>
void SideLane::make(Fields... fields) {
  SideFrame<kNumber, Fields...> frame{{fields...}};
  size_t size = encodedSize(frame);
  std::lock_guard lock(mutex_);
  kept_.resize(kept_.size() + size);
  encode(frame, &kept_[kept_.size() - size], size, 0, ++sequence_);
}

void SideLane::heartbeat() { make<kBeat>(); }

void SideLane::goodbye() { make<kGoodbye>(); }

void SideLane::answer(const NoticeHeader& request, Bytes fetched) {
  make<kAnswer>(request.subject, request.value, request.stamp, fetched);
}

void SideLane::patch(uint64_t number, Bytes lines) { make<kPatch>(number, lines); }

void SideLane::observed(const NoticeHeader& notice, Bytes body) {
  make<kObserved>(static_cast<uint64_t>(notice.notice), notice.subject, notice.value, notice.stamp,
                  body);
}

void SideLane::flush() {
  std::lock_guard sending(sendMutex_);
  send();
}

void SideLane::tryFlush() {
  if (std::unique_lock sending(sendMutex_, std::try_to_lock); sending) send();
}

void SideLane::send() {
  while (true) {
    {
      std::lock_guard lock(mutex_);
      // An acknowledgement can come before the write that it covers has returned.
      sent_ = std::max<uint64_t>(sent_, acknowledged_);
      sending_.assign(kept_, sent_ - keptFrom_, kChunkBytes);
    }
    if (sending_.empty()) return;
    lane_->write(Bytes::ofAll(sending_), {});
    sent_ += sending_.size();
  }
}

uint64_t SideLane::head() {
  std::lock_guard lock(mutex_);
  return keptFrom_ + kept_.size();
}

uint64_t SideLane::acknowledged() {
  std::lock_guard lock(mutex_);
  return acknowledged_;
}

void SideLane::acknowledge(uint64_t position) {
  std::lock_guard lock(mutex_);
  if (position > keptFrom_ + kept_.size()) {
    throw ProtocolError("it acknowledged more than was sent");
  }
  acknowledged_ = std::max(acknowledged_, position);
  if (2 * (acknowledged_ - keptFrom_) >= kept_.size()) {
    kept_.erase(0, acknowledged_ - keptFrom_);
    keptFrom_ = acknowledged_;
  }
}

void SideLane::resume(std::unique_ptr<Connection> connection, uint64_t position) {
  std::scoped_lock lock(sendMutex_, mutex_);
  lane_.replaceWith(std::move(connection));
  sent_ = position;
}

}  // namespace yonder
