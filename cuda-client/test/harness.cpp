#include "harness.h"

#include <cstdio>
#include <stdexcept>
#include <utility>
#include <vector>

#include "property.h"

namespace yonder::test {
namespace {

// Not a std::exception, so that no test takes it for the error that it expects.
struct Failed {
  std::string text;
};

auto& all() {
  static std::vector<std::pair<const char*, void (*)()>> tests;
  return tests;
}

bool passes(const char* name, void (*body)()) {
  try {
    body();
    return true;
  } catch (const Failed& failed) {
    std::fprintf(stderr, "FAILED %s: %s\n", name, failed.text.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "FAILED %s: it threw \"%s\"\n", name, error.what());
  }
  return false;
}

}  // namespace

bool add(const char* name, void (*body)()) {
  all().emplace_back(name, body);
  return true;
}

void expect(bool holds, const std::string& what, const char* file, int line) {
  if (!holds) throw Failed{std::string(file) + ":" + std::to_string(line) + ": expected " + what};
}

void forSeeds(uint64_t count, void (*body)(Chance&)) {
  for (uint64_t seed = 0; seed < count; seed++) {
    try {
      Chance chance(seed);
      body(chance);
    } catch (...) {
      std::fprintf(stderr, "with seed %s:\n", std::to_string(seed).c_str());
      throw;
    }
  }
}

}  // namespace yonder::test

int main() {
  const auto& tests = yonder::test::all();
  size_t passed = 0;
  for (auto [name, body] : tests) passed += yonder::test::passes(name, body) ? 1 : 0;
  std::printf("cuda-client: %zu of %zu tests passed\n", passed, tests.size());
  return passed == tests.size() ? 0 : 1;
}
