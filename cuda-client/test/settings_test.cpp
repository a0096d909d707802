#include "gateway/settings.h"

#include "gateway/handshake.h"
#include "harness.h"

namespace yonder {
namespace {

std::string hostAndPort(const std::string& value) {
  Endpoint endpoint = parseServer("YONDER_SERVER", value);
  return endpoint.host + " " + endpoint.port;
}

std::string refusalOf(const std::string& value) {
  return test::thrownBy<Refusal>([&] { parseServer("SCUDA_SERVER", value); });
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
  for (std::string value :
       {"", ":80", "[]:80", "a:", "a:0", "a:65536", "a:-1", "a:http", "a:99999999999999999999"}) {
    EXPECT_TEXT(refusalOf(value),
                "SCUDA_SERVER is \"" + value +
                    "\", but must be HOST or HOST:PORT, with a port from 1 to 65535");
  }
  EXPECT_TEXT(refusalOf("a,b"), "SCUDA_SERVER is \"a,b\", but only one server is supported");
}

}  // namespace
}  // namespace yonder
