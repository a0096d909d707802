// The CUDA runtime's start-up check, all of it.
//
// The runtime asks its driver for a keyed digest of facts about the process, and fails with error
// 103 unless the answer equals its own. The facts are this process's, so the real driver on the
// node cannot answer. NVIDIA uses the check to validate its driver, does not support replacements,
// and may change it: see the README's limits. The layout and key are those that the ZLUDA and
// Lupine projects have published.
#include "api/startup_check.h"

#include <pthread.h>
#include <unistd.h>

#include "api/abi.h"

namespace yonder {
namespace {

constexpr Md2Digest kKey = {0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52,
                            0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f};

// The first two of the runtime's three questions have fixed answers, which differ in one byte.
Md2Digest fixedAnswer(uint8_t variant) {
  return {0x5c, 0x67, 0xcb, 0x03, 0x1c, 0x18, 0x41, variant,
          0xe8, 0xd1, 0x4c, 0x1f, 0xaa, 0x83, 0xd3, 0x8e};
}

template <class... Values>
std::vector<uint8_t> concatenate(const Values&... values) {
  std::vector<uint8_t> bytes((sizeof values + ...));
  uint8_t* next = bytes.data();
  ((std::memcpy(next, &values, sizeof values), next += sizeof values), ...);
  return bytes;
}

}  // namespace

Md2Digest answerStartupCheck(uint32_t version, uint64_t time, CheckedAddresses addresses,
                             const DeviceIdentity& device) {
  if (version % 10 < 2) return fixedAnswer(version % 10 == 0 ? 0x33 : 0x18);
  return hmacMd2(kKey,
                 concatenate(uint32_t{kDriverVersion}, version, static_cast<uint32_t>(getpid()),
                             static_cast<uint32_t>(pthread_self()), addresses, time, device.uuid,
                             device.pciDomain, device.pciBus, device.pciDevice));
}

}  // namespace yonder
