#include "gateway/handshake.h"

#include "connection.h"
#include "property.h"

namespace yonder {
namespace {

using namespace std::literals;

std::string header(uint32_t size) { return "YNDR"s.append(reinterpret_cast<char*>(&size), 4); }

std::string encoded(const std::string& body) { return header(body.size()) + body; }

Clock::time_point later() { return Clock::now() + 1min; }

// A connection whose other end has sent these bytes, and will send no more.
struct Peer : test::Connection {
  explicit Peer(const std::string& bytes) {
    far.writeAll(Bytes::ofAll(bytes));
    shutdown(far.descriptor(), SHUT_WR);
  }
};

std::string errorOf(const std::string& bytes) {
  Peer peer(bytes);
  return test::thrownBy<ConnectionError>(
      [&] { Message("hello").exchange(peer.near, "placed", later()); });
}

TEST(aMessageIsReadAndWhatFollowsIsLeft) {
  Peer peer(encoded("type=placed\0part=39\0empty=\0ticket=a=b\0"s) + "next");
  Message message = Message::read(peer.near, later());
  EXPECT(message.number("part") == 39);
  EXPECT_TEXT(message.text("empty"), "");
  EXPECT_TEXT(message.text("ticket"), "a=b");

  std::string rest(4, ' ');
  peer.near.readAll(rest.data(), rest.size(), later());
  EXPECT_TEXT(rest, "next");
}

TEST(aRequestHasTheDocumentedBytes) {
  Peer peer(encoded("type=placed\0"s));
  Message("hello").with("pid", 7).exchange(peer.near, "placed", later());
  std::string sent(100, ' ');
  sent.resize(peer.far.readSome(sent.data(), sent.size()));
  EXPECT_TEXT(sent, "YNDR\x11\0\0\0pid=7\0type=hello\0"s);
}

TEST(aBadHeaderIsRefusedBeforeItsBodyIsRead) {
  for (const std::string& bytes : {"HTTP/1.1"s, header(65537), header(UINT32_MAX)}) {
    EXPECT_TEXT(errorOf(bytes), "what answered there does not speak Yonder's protocol");
  }
}

TEST(aMalformedBodyIsRefused) {
  for (const std::string& body : {"type=placed"s, "type\0"s, "type\0a=b\0"s, "\0"s}) {
    EXPECT_TEXT(errorOf(encoded(body)), "its answer is malformed");
  }
}

TEST(aMessageThatIsCutShortAnywhereIsAnError) {
  std::string whole = encoded("type=placed\0"s);
  for (size_t size = 0; size < whole.size(); size++) {
    EXPECT_TEXT(errorOf(whole.substr(0, size)), "the connection was closed");
  }
}

PROPERTY(aDamagedMessageIsRefusedOrReadWithinItsLength, 500) {
  std::string body = "type=placed\0part=39\0ticket=abc\0"s;
  for (uint64_t left = chance.below(4); left > 0; left--) {
    body[chance.below(body.size())] = "\0=x\xff"[chance.below(4)];
  }
  Peer peer(encoded(body) + "next");
  std::string error = test::thrownBy<ConnectionError>([&] { Message::read(peer.near, later()); });
  EXPECT(error == "(nothing was thrown)" || error.starts_with("its answer"));

  std::string rest(8, ' ');
  rest.resize(peer.near.readSome(rest.data(), rest.size()));
  EXPECT_TEXT(rest, "next");
}

TEST(anAnswerOfAnotherTypeIsNamed) {
  EXPECT_TEXT(errorOf(encoded("")), "its answer has no type");
  EXPECT_TEXT(errorOf(encoded("type=other\0"s)), "it answered with other instead of placed");
}

TEST(aRefusalGivesItsReason) {
  Peer peer(encoded("type=refused\0code=no-gpu\0reason=every GPU is taken\0"s));
  auto ask = [&] { Message("hello").exchange(peer.near, "placed", later()); };
  EXPECT(test::thrownBy<Refusal>(ask) == "every GPU is taken");
}

TEST(onlyDecimalDigitsThatFitAreANumber) {
  EXPECT(Message("t").with("n", "18446744073709551615").number("n") == UINT64_MAX);
  for (const char* text : {"", "-1", "1 ", "0x1", "18446744073709551616"}) {
    auto read = [&] { Message("t").with("n", text).number("n"); };
    EXPECT_TEXT(test::thrownBy<ConnectionError>(read), "its answer's n is not a number");
  }
}

}  // namespace
}  // namespace yonder
