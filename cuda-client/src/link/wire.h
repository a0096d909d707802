// The call stream's bytes. CallFrame.java and NoticeWriter.java draw them.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/socket.h"
#include "results.h"

namespace yonder {

// The worker has ended the stream, or broken the protocol. Another would do no better.
struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr uint16_t kAwaited = 1;

// Well under a frame's limit, so that a chunk is still in the cache when it is next copied.
constexpr uint64_t kChunkBytes = 1 << 20;
constexpr uint64_t kMaxPayloadBytes = 4 << 20;

struct FrameHeader {
  uint32_t length;
  uint16_t call;
  uint16_t flags;
  uint64_t sequence;
};

enum class Notice : uint32_t {
  kReply = 1,
  kFailure,
  kDelivery,
  kPatch,
  kCallback,
  kFetch,
  kOutput,
  kFatal,
  kAcknowledgement,
  kWarning,
  kRestored,
  kProgress,
  kLeaving
};

struct NoticeHeader {
  uint32_t length;
  Notice notice;
  uint64_t subject;
  uint64_t value;
  uint64_t stamp;
};

// Whether a payload's bytes are taken at the call, or read when they are sent.
enum class Source { kCopied, kLent };

// A frame whose last field, and only one of variable size, is left empty for a payload.
template <class Frame>
struct WithPayload : Frame {
  Bytes payload;
  Source source;
};

namespace wire {

inline size_t tailSize(uint64_t) { return 0; }
inline size_t tailSize(Bytes bytes) { return roundUp(bytes.size, 8); }

inline void put(char*& slot, char*&, uint64_t value) {
  std::memcpy(slot, &value, 8);
  slot += 8;
}

inline void put(char*& slot, char*& tail, Bytes bytes) {
  put(slot, tail, bytes.size);
  if (bytes.size == 0) return;
  std::memset(tail + tailSize(bytes) - 8, 0, 8);
  std::memcpy(tail, bytes.data, bytes.size);
  tail += tailSize(bytes);
}

}  // namespace wire

template <class Frame>
size_t encodedSize(const Frame& frame) {
  return frame.visit(
      [](auto... fields) { return (sizeof(FrameHeader) + ... + (8 + wire::tailSize(fields))); });
}

template <class Frame>
void encode(const Frame& frame, char* target, size_t size, uint16_t flags, uint64_t sequence) {
  FrameHeader header{static_cast<uint32_t>(size), Frame::kCall, flags, sequence};
  std::memcpy(target, &header, sizeof header);
  frame.visit([&](auto... fields) {
    [[maybe_unused]] char* slot = target + sizeof header;
    [[maybe_unused]] char* tail = slot + 8 * sizeof...(fields);
    (wire::put(slot, tail, fields), ...);
  });
}

// What an awaited frame returned: values of 8 bytes, and strings after their lengths.
class Reply {
 public:
  Result result = CUDA_SUCCESS;
  std::string body;

  // A generated call's result, which its caller may not want.
  template <class Value>
  void read(size_t slot, Value* target) const {
    if (target != nullptr) *target = load<Value>(span(8 * slot, 8).data());
  }

  bool hasNext() const { return cursor_ < body.size(); }
  uint64_t next() { return load<uint64_t>(take(8).data()); }
  std::string_view nextString() { return take(next()); }

 private:
  std::string_view span(size_t offset, size_t size) const {
    if (offset > body.size() || size > body.size() - offset) {
      throw ProtocolError("the worker's reply is too short");
    }
    return std::string_view(body).substr(offset, size);
  }

  std::string_view take(size_t size) {
    std::string_view taken = span(cursor_, size);
    cursor_ += size;
    return taken;
  }

  size_t cursor_ = 0;
};

}  // namespace yonder
