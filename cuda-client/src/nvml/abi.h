// NVML's results and structures, so that the build needs no CUDA toolkit.
#pragma once

#include <cstdint>

namespace yonder {

using Result = int;

enum : Result {
  kNvmlSuccess = 0,
  kNvmlUninitialized = 1,
  kNvmlInvalidArgument = 2,
  kNvmlNotSupported = 3,
  kNvmlNoPermission = 4,
  kNvmlNotFound = 6,
  kNvmlInsufficientSize = 7,
  kNvmlDriverNotLoaded = 9,
  kNvmlTimeout = 10,
  kNvmlVersionMismatch = 25,
  kNvmlUnknown = 999,
};

struct PciInfo {
  char legacyBusId[16];
  uint32_t domain;
  uint32_t bus;
  uint32_t device;
  uint32_t deviceId;
  uint32_t subsystemId;
  char busId[32];
};

// A versioned structure begins with its version and its size.
template <class Structure>
constexpr uint32_t versionOf(uint32_t version) {
  return version << 24 | static_cast<uint32_t>(sizeof(Structure));
}

struct PciInfoExt {
  uint32_t version;
  uint32_t domain;
  uint32_t bus;
  uint32_t device;
  uint32_t deviceId;
  uint32_t subsystemId;
  uint32_t baseClass;
  uint32_t subClass;
  char busId[32];
};

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct MemoryV2 {
  uint32_t version;
  uint64_t total;
  uint64_t reserved;
  uint64_t free;
  uint64_t used;
};

struct Utilization {
  uint32_t gpu;
  uint32_t memory;
};

struct Temperature {
  uint32_t version;
  uint32_t sensor;
  int32_t celsius;
};

constexpr uint64_t kValueNotAvailable = UINT64_MAX;
constexpr uint32_t kNoMigInstance = UINT32_MAX;

struct ProcessInfoV1 {
  uint32_t pid;
  uint64_t memoryBytes;
};

struct ProcessInfo {
  uint32_t pid;
  uint64_t memoryBytes;
  uint32_t gpuInstance = kNoMigInstance;
  uint32_t computeInstance = kNoMigInstance;
};

enum : uint32_t {
  kFieldNvLinkCount = 91,
  kFieldNvSwitchLinkCount = 147,
};

constexpr uint32_t kMigDisabled = 0;
constexpr uint32_t kValueUnsignedInt = 1;

struct FieldValue {
  uint32_t fieldId;
  uint32_t scopeId;
  int64_t timestampUs;
  int64_t latencyUs;
  uint32_t valueType;
  Result result;
  uint64_t value;
};
static_assert(sizeof(FieldValue) == 40);

}  // namespace yonder
