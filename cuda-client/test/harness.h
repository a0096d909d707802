// Tests that need nothing but the compiler, as the libraries do.
#pragma once

#include <string>

namespace yonder::test {

bool add(const char* name, void (*body)());

// Ends the current test unless the condition holds.
void expect(bool holds, const std::string& what, const char* file, int line);

// The text of the error that the body throws.
template <class Error, class Body>
std::string thrownBy(Body body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace yonder::test

#define TEST(name)                                                          \
  void name();                                                              \
  [[maybe_unused]] const bool name##Added = yonder::test::add(#name, name); \
  void name()

#define EXPECT(...) yonder::test::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define EXPECT_TEXT(actual, expected)                                                          \
  [](const std::string& got, const std::string& wanted) {                                      \
    yonder::test::expect(got == wanted, '"' + wanted + "\", but got \"" + got + '"', __FILE__, \
                         __LINE__);                                                            \
  }(actual, expected)
