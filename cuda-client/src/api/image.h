#pragma once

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

}  // namespace yonder
