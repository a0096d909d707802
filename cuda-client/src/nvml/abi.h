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
  kNvmlNotFound = 6,
  kNvmlInsufficientSize = 7,
  kNvmlDriverNotLoaded = 9,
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
