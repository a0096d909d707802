// The driver's structures for memory, copies, arrays and textures.
#pragma once

#include <cstdint>

namespace yonder {

using Handle = void*;

enum MemoryType : int32_t { kMemoryHost = 1, kMemoryDevice, kMemoryArray, kMemoryUnified };

struct AccessDescription {
  int32_t locationType;
  int32_t locationId;
  int32_t flags;
};

struct CopySide {
  uint64_t x, y, z, level;
  MemoryType memoryType;
  void* host;
  uint64_t device;
  Handle array;
  void* reserved;
  uint64_t pitch, height;
};

}  // namespace yonder
