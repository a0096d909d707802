#include "api/md2.h"

#include "harness.h"

namespace yonder {
namespace {

std::string digestOf(const std::string& text) {
  std::string digits;
  for (uint8_t byte : md2({text.begin(), text.end()})) {
    digits += "0123456789abcdef"[byte >> 4];
    digits += "0123456789abcdef"[byte & 15];
  }
  return digits;
}

TEST(md2GivesTheDigestsOfRfc1319) {
  EXPECT_TEXT(digestOf(""), "8350e5a3e24c153df2275c9f80692773");
  EXPECT_TEXT(digestOf("a"), "32ec01ec4a6dac72c0ab96fb34c0b5d1");
  EXPECT_TEXT(digestOf("abc"), "da853b0d3f88d99b30283a69e6ded6bb");
  EXPECT_TEXT(digestOf("message digest"), "ab4f496bfb2a530b219ff33031fe06b0");
  EXPECT_TEXT(digestOf("abcdefghijklmnopqrstuvwxyz"), "4e8ddff3650292ab5a4108c3aa47940b");
  EXPECT_TEXT(digestOf("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"),
              "da33def2a42df13975352846c30338cd");
  std::string digits;
  while (digits.size() < 80) digits += "1234567890";
  EXPECT_TEXT(digestOf(digits), "d5976f79d83d3a0dc9806c3c66f3efd8");
}

}  // namespace
}  // namespace yonder
