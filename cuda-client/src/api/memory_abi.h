// The driver's structures for memory, copies, arrays and textures.
#pragma once

#include <cstdint>

namespace yonder {

using Handle = void*;

enum MemoryType : int32_t { kMemoryNone, kMemoryHost, kMemoryDevice, kMemoryArray, kMemoryUnified };

enum MemoryAccess : int32_t { kAccessNone = 0, kAccessRead = 1, kAccessReadWrite = 3 };

constexpr int32_t kAllocationPinned = 1;
constexpr int32_t kAllocationManaged = 2;
constexpr uint16_t kUsageDecompress = 2;
constexpr uint32_t kArraySparse = 0x40;
constexpr uint32_t kArrayDeferred = 0x80;
constexpr uint32_t kContextSyncMemops = 0x80;
constexpr int32_t kHandleFileDescriptor = 1;

struct Location {
  enum Type : int32_t { kNone, kDevice, kHost, kHostNuma, kHostNumaCurrent };

  // A call that takes one by value gets it in a single register.
  static Location unpack(uint64_t bits) {
    return {static_cast<Type>(bits & UINT32_MAX), static_cast<int32_t>(bits >> 32)};
  }

  bool isHost() const { return type == kHost || type == kHostNuma; }
  bool operator==(const Location&) const = default;

  Type type;
  int32_t id;
};

struct AccessDescription {
  int32_t locationType;
  int32_t locationId;
  int32_t flags;
};

struct AllocationProperties {
  int32_t type;
  int32_t handleTypes;
  Location location;
  void* windowsData;
  uint8_t compression;
  uint8_t rdmaCapable;
  uint16_t usage;
  uint8_t reserved[4];
};

struct PoolProperties {
  int32_t type;
  int32_t handleTypes;
  Location location;
  void* windowsData;
  uint64_t maxSize;
  uint16_t usage;
  uint8_t reserved[54];
};

struct CopySide {
  uint64_t x, y, z, level;
  MemoryType memoryType;
  void* host;
  uint64_t device;
  Handle array;
  // A context, in a copy between peers.
  void* reserved;
  uint64_t pitch, height;
};

struct Copy3D {
  CopySide source, destination;
  uint64_t width, height, depth;
};

struct Copy2D {
  struct Side {
    uint64_t x, y;
    MemoryType memoryType;
    void* host;
    uint64_t device;
    Handle array;
    uint64_t pitch;
  };

  Side source, destination;
  uint64_t width, height;
};

enum class SourceOrder : int32_t { kStream = 1, kDuringCall, kAny };

struct CopyAttributes {
  SourceOrder order;
  Location sourceHint, destinationHint;
  uint32_t flags;
};

struct BatchedCopy3D {
  struct Operand {
    enum Type : int32_t { kPointer = 1, kArray };

    Type type;
    union {
      struct {
        uint64_t address, rowLength, layerHeight;
        Location hint;
      } pointer;
      struct {
        Handle handle;
        uint64_t x, y, z;
      } array;
    };
  };

  Operand source, destination;
  uint64_t width, height, depth;
  SourceOrder order;
  uint32_t flags;
};

struct ArrayDescription {
  uint64_t width, height, depth;
  uint32_t format, channels, flags;
};

struct FlatDescription {
  uint64_t width, height;
  uint32_t format, channels;
};

struct ResourceDescription {
  enum Type : int32_t { kArray, kMipmap, kLinear, kPitched };

  Type type;
  union {
    Handle handle;
    struct {
      uint64_t address;
      uint32_t format, channels;
      // In bytes if the resource is linear, and else in elements.
      uint64_t width;
      uint64_t height, pitch;
    } memory;
    int32_t padding[32];
  };
  uint32_t flags;
};

struct ArrayMapping {
  enum Part : uint32_t { kLevel, kTail };
  enum Operation : int32_t { kMap = 1, kUnmap };

  ResourceDescription::Type type;
  Handle array;
  Part part;
  union {
    struct {
      uint32_t level, layer, origin[3], extent[3];
    } level;
    struct {
      uint32_t layer;
      uint64_t offset, size;
    } tail;
  };
  Operation operation;
  int32_t handleType;
  Handle physical;
  uint64_t offset;
  uint32_t devices, flags, reserved[2];
};

struct Decompression {
  uint64_t sourceBytes, destinationBytes;
  // Where the device stores how many bytes it wrote.
  uint64_t written;
  uint64_t source, destination;
  int32_t algorithm;
  uint8_t reserved[20];
};

struct SamplerDescription {
  uint32_t words[26];
};

struct ViewDescription {
  uint64_t words[14];
};

struct IpcHandle {
  char bytes[64];
};

}  // namespace yonder
