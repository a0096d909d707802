#include "link/wire.h"

#include <vector>

#include "property.h"

namespace yonder {
namespace {

constexpr const char* kTooShort = "the worker's reply is too short";

std::string word(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

std::string padded(std::string bytes) { return bytes.append(-bytes.size() % 8, '\0'); }

struct SampleFrame {
  static constexpr uint16_t kCall = 0x0201;
  Bytes first;
  uint64_t number;
  Bytes second;

  template <class Visitor>
  auto visit(Visitor visitor) const {
    return visitor(first, number, second);
  }
};

PROPERTY(aFrameHasItsSlotsAndThenItsPaddedTails, 300) {
  std::string first = chance.bytes(chance.size(100));
  std::string second = chance.bytes(chance.size(100));
  SampleFrame frame{Bytes::ofAll(first), chance.any(), Bytes::ofAll(second)};
  uint64_t sequence = chance.any();
  std::vector<char> target(encodedSize(frame), '?');

  encode(frame, target.data(), target.size(), kAwaited, sequence);

  EXPECT(std::string(target.begin(), target.end()) ==
         word(target.size() | 0x0001'0201ULL << 32) + word(sequence) + word(first.size()) +
             word(frame.number) + word(second.size()) + padded(first) + padded(second));
}

PROPERTY(aReplyGivesBackItsStringsUpToWhereItIsCut, 500) {
  std::vector<std::string> strings(1 + chance.below(6));
  Reply reply;
  for (std::string& each : strings) {
    each = chance.bytes(chance.size(50));
    reply.body += word(each.size()) + each;
  }
  size_t left = reply.body.size() - chance.size(reply.body.size());
  reply.body.resize(left);
  for (const std::string& each : strings) {
    if (left < 8 + each.size()) {
      EXPECT_TEXT(test::thrownBy<ProtocolError>([&] { reply.nextString(); }), kTooShort);
      return;
    }
    EXPECT(reply.nextString() == each);
    left -= 8 + each.size();
  }
  EXPECT(!reply.hasNext());
}

PROPERTY(noLengthOrSlotReachesPastAReply, 1000) {
  uint64_t length = chance.below(2) == 0 ? chance.size(100) : UINT64_MAX - chance.size(100);
  std::string rest = chance.bytes(chance.below(64));
  Reply reply;
  reply.body = word(length) + rest;
  std::string error = test::thrownBy<ProtocolError>([&] { reply.nextString(); });
  EXPECT((error == kTooShort) == (length > rest.size()));

  size_t slot = chance.below(12);
  uint64_t value = 0;
  error = test::thrownBy<ProtocolError>([&] { reply.read(slot, &value); });
  EXPECT(8 * slot > rest.size() ? error == kTooShort
                                : word(value) == reply.body.substr(8 * slot, 8));
}

}  // namespace
}  // namespace yonder
