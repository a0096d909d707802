#include "link/side_lane.h"

#include <tuple>

#include "link/wire.h"

namespace yonder {
namespace {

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

// The caller holds the mutex.
template <uint16_t kNumber, class... Fields>
void SideLane::send(Fields... fields) {
  SideFrame<kNumber, Fields...> frame{{fields...}};
  buffer_.resize(encodedSize(frame));
  encode(frame, buffer_.data(), buffer_.size(), 0, ++sequence_);
  socket_.writeAll(Bytes::ofAll(buffer_));
  sent_ += buffer_.size();
}

void SideLane::heartbeat() {
  // Whatever else is being sent will do as a sign of life.
  if (std::unique_lock lock(mutex_, std::try_to_lock); lock) send<1>();
}

void SideLane::answer(uint64_t request) {
  std::lock_guard lock(mutex_);
  send<2>(request);
}

void SideLane::hostWrite(uint64_t address, Bytes bytes) {
  std::lock_guard lock(mutex_);
  send<3>(address, bytes);
}

void SideLane::patch(uint64_t number, Bytes lines) {
  std::lock_guard lock(mutex_);
  send<4>(number, lines);
}

}  // namespace yonder
