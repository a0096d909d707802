// Properties: tests that must hold for whatever a seeded generator gives them.
#pragma once

#include <bit>
#include <cstdint>
#include <random>
#include <string>

#include "harness.h"

namespace yonder::test {

class Chance {
 public:
  explicit Chance(uint64_t seed) : random_(seed) {}

  uint64_t any() { return random_(); }
  uint64_t below(uint64_t limit) { return any() % limit; }

  // At most the limit, and as often small as large.
  uint64_t size(uint64_t limit) { return below((limit >> below(std::bit_width(limit) + 1)) + 1); }

  std::string bytes(size_t count) {
    std::string bytes(count, '\0');
    for (char& byte : bytes) byte = static_cast<char>(any());
    return bytes;
  }

 private:
  std::mt19937_64 random_;
};

// Tries the seeds from 0, and names the one that fails.
void forSeeds(uint64_t count, void (*body)(Chance&));

}  // namespace yonder::test

#define PROPERTY(name, tries)                              \
  void name##For(yonder::test::Chance& chance);            \
  TEST(name) { yonder::test::forSeeds(tries, name##For); } \
  void name##For(yonder::test::Chance& chance)
