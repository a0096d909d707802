#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace yonder {

// The bytes of the code that a program passes by a bare pointer: a fat binary, perhaps in its
// wrapper, an ELF file, or PTX text.
struct Image {
  static Image at(const void* pointer);

  // 0 for an image with no wrapper.
  uint32_t wrapperVersion = 0;
  // The code, and then the fat binaries that it was linked from.
  std::vector<Bytes> parts;
};

// MurmurHash3's x64 form of 128 bits, with seed 0, which is quicker than any network.
std::array<uint64_t, 2> contentHash(Bytes bytes);

}  // namespace yonder
