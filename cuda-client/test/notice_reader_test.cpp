#include "link/notice_reader.h"

#include <thread>

#include "connection.h"
#include "property.h"

namespace yonder {
namespace {

using namespace std::literals;
using test::Chance;

std::string bytesOf(const NoticeHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

NoticeHeader anyHeader(Chance& chance, uint64_t length) {
  return {static_cast<uint32_t>(length), static_cast<Notice>(chance.any()), chance.any(),
          chance.any(), chance.any()};
}

std::vector<std::string> anyNotices(Chance& chance, uint64_t longest) {
  std::vector<std::string> notices(1 + chance.below(12));
  for (std::string& notice : notices) {
    uint64_t length = chance.size(longest);
    notice = bytesOf(anyHeader(chance, length)) + chance.bytes(length);
  }
  return notices;
}

std::string joined(const std::vector<std::string>& notices) {
  std::string stream;
  for (const std::string& notice : notices) stream += notice;
  return stream;
}

struct Reading {
  std::vector<std::string> notices;
  std::string ending;
};

// Sends the stream in random pieces and closes it, while a reader takes what it can.
Reading read(Chance& chance, std::string_view stream) {
  test::Connection connection;
  Lane lane = connection.nearLane();
  std::jthread worker([&] {
    test::thrownBy<ConnectionError>([&] {
      for (std::string_view rest = stream; !rest.empty();) {
        std::string_view piece = rest.substr(0, 1 + chance.size(100000));
        connection.far.writeAll({piece.data(), piece.size()});
        rest.remove_prefix(piece.size());
      }
    });
    shutdown(connection.far.descriptor(), SHUT_WR);
  });
  NoticeReader reader(lane);
  Reading reading;
  reading.ending = test::thrownBy<std::runtime_error>([&] {
    while (true) {
      if (auto header = reader.next()) {
        reading.notices.push_back(bytesOf(*header) + reader.readBody(*header));
      } else {
        lane->awaitReadable(Clock::now() + 1min);
      }
    }
  });
  lane.shutDown();
  return reading;
}

PROPERTY(anyChunkingGivesTheSameNotices, 100) {
  std::vector<std::string> notices = anyNotices(chance, 300000);
  EXPECT(read(chance, joined(notices)).notices == notices);
}

PROPERTY(aNoticeThatIsCutShortIsNeverGivenOut, 300) {
  std::vector<std::string> notices = anyNotices(chance, 200);
  std::string last = notices.back();
  notices.pop_back();
  Reading reading = read(chance, joined(notices) + last.substr(0, chance.below(last.size())));
  EXPECT(reading.notices == notices);
  EXPECT_TEXT(reading.ending, "the connection was closed");
}

PROPERTY(anImpossibleLengthIsRefusedFromTheHeaderAlone, 100) {
  std::vector<std::string> notices = anyNotices(chance, 200);
  uint64_t length = kMaxPayloadBytes + 1 + chance.size(UINT32_MAX - kMaxPayloadBytes - 1);
  Reading reading = read(chance, joined(notices) + bytesOf(anyHeader(chance, length)));
  EXPECT(reading.notices == notices);
  EXPECT_TEXT(reading.ending, "it sent a notice of " + std::to_string(length) + " bytes");
}

PROPERTY(aDamagedStreamGivesOnlyBytesThatWereSent, 500) {
  std::string stream = joined(anyNotices(chance, 40));
  for (uint64_t left = 1 + chance.below(20); left > 0; left--) {
    stream[chance.below(stream.size())] = static_cast<char>(chance.size(255));
  }
  EXPECT(stream.starts_with(joined(read(chance, stream).notices)));
}

TEST(theLargestNoticeFits) {
  Chance chance(0);
  std::string notice =
      bytesOf(anyHeader(chance, kMaxPayloadBytes)) + chance.bytes(kMaxPayloadBytes);
  EXPECT(read(chance, notice + notice).notices == std::vector{notice, notice});
}

}  // namespace
}  // namespace yonder
