#include "gateway/settings.h"

#include <unistd.h>

#include <cstdlib>

#include "gateway/handshake.h"
#include "harness.h"

namespace yonder {
namespace {

std::string hostAndPort(const std::string& value) {
  std::string text;
  for (const Endpoint& endpoint : parseServers("YONDER_SERVER", value)) {
    text += (text.empty() ? "" : "; ") + endpoint.host + " " + endpoint.port;
  }
  return text;
}

std::string refusalOf(const std::string& value) {
  return test::thrownBy<Refusal>([&] { parseServers("SCUDA_SERVER", value); });
}

TEST(aServerIsAHostWithAnOptionalPort) {
  EXPECT_TEXT(hostAndPort("gpu.example"), "gpu.example 14833");
  EXPECT_TEXT(hostAndPort("gpu.example:1"), "gpu.example 1");
  EXPECT_TEXT(hostAndPort(" 127.0.0.1:65535,\n"), "127.0.0.1 65535");
}

TEST(anIpv6AddressNeedsBracketsOnlyBeforeAPort) {
  EXPECT_TEXT(hostAndPort("::1"), "::1 14833");
  EXPECT_TEXT(hostAndPort("[::1]"), "::1 14833");
  EXPECT_TEXT(hostAndPort("[::1]:80"), "::1 80");
}

TEST(aBadServerIsRefusedWithItsVariableAndValue) {
  for (std::string value : {":80", "a 80", "[]:80", "a:", "a:0", "a:65536", "a:-1", "a:http",
                            "a:99999999999999999999"}) {
    EXPECT_TEXT(refusalOf(value),
                "SCUDA_SERVER is \"" + value +
                    "\", but must be HOST or HOST:PORT, with a port from 1 to 65535");
  }
  EXPECT_TEXT(refusalOf(" , "), "SCUDA_SERVER is \" , \", but names no server");
  EXPECT(refusalOf("a, ::1:14833").find("\"::1:14833\" is ambiguous") != std::string::npos);
}

TEST(commasOrSpacesDivideAListOfServers) {
  EXPECT_TEXT(hostAndPort("a:1, [::1]:14833 b,"), "a 1; ::1 14833; b 14833");
}

TEST(aTokenFileMayHaveAByteOrderMarkAndALineEnding) {
  auto offer = [](std::string_view contents) {
    int ends[2];
    EXPECT(pipe(ends) == 0 && write(ends[1], contents.data(), contents.size()) > 0);
    close(ends[1]);
    setenv("YONDER_TOKEN_FILE", ("/proc/self/fd/" + std::to_string(ends[0])).c_str(), 1);
  };
  auto refusal = [] { return test::thrownBy<Refusal>(configuredToken); };
  unsetenv("YONDER_TOKEN");

  offer("one\ntwo\n");
  EXPECT(refusal().ends_with("must hold one token and nothing else"));
  offer("\xff\xfes");
  EXPECT(refusal().ends_with("is UTF-16; save it as UTF-8"));
  offer("\xef\xbb\xbfsecret\r\n");
  EXPECT_TEXT(configuredToken(), "secret");
  setenv("YONDER_TOKEN", "other", 1);
  EXPECT(refusal().starts_with("both YONDER_TOKEN and YONDER_TOKEN_FILE"));
  unsetenv("YONDER_TOKEN");
  unsetenv("YONDER_TOKEN_FILE");
}

}  // namespace
}  // namespace yonder
