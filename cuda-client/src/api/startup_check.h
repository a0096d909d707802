#pragma once

#include <cstdint>

#include "api/md2.h"
#include "gateway/gateway.h"

namespace yonder {

// Addresses that the CUDA runtime was given, and includes in its start-up check.
struct CheckedAddresses {
  const void* runtimeTable;
  const void* checkTable;
  const void* checkFunction;
};

Md2Digest answerStartupCheck(uint32_t version, uint64_t time, CheckedAddresses addresses,
                             const DeviceIdentity& device);

}  // namespace yonder
