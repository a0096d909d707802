#include "memory/address_range.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>

#include "base/messages.h"
#include "gateway/handshake.h"
#include "gateway/settings.h"

namespace yonder {
namespace {

constexpr uint64_t kDefaultBase = 0x2000'0000'0000;
// More would reach the program's own image. Processes may have the same addresses, since memory
// that they share is mapped anew.
constexpr uint64_t kParts = 12;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS;

uint64_t configuredBase() {
  std::string text = variable("YONDER_ADDRESS_BASE");
  if (text.empty()) return kDefaultBase;
  char* end = nullptr;
  uint64_t base = std::strtoull(text.c_str(), &end, 16);
  if (*end != '\0' || base == 0 || base % (1 << 30) != 0) {
    throw Refusal("YONDER_ADDRESS_BASE is \"" + text + "\", but must be a hexadecimal address " +
                  "that is a multiple of 1 GiB");
  }
  return base;
}

}  // namespace

AddressRange AddressRange::reserve(uint64_t part) {
  constexpr uint64_t kSize = kDeviceBytes + kHostBytes;
  char* wanted = pointerTo(configuredBase() + part % kParts * kSize);
  void* got = mmap(wanted, kSize, PROT_NONE, kPrivate | MAP_NORESERVE, -1, 0);
  if (got == MAP_FAILED) {
    throw Refusal("cannot reserve 4.25 TiB of addresses (" + errorText(errno) +
                  "): raise ulimit -v");
  }
  if (got != wanted) {
    munmap(got, kSize);
    throw Refusal(
        "the addresses for device memory are taken in this process: set "
        "YONDER_ADDRESS_BASE to the start of 4.25 TiB that are free");
  }
  return {addressOf(got)};
}

bool commitPages(uint64_t address, uint64_t size) {
  char* start = pointerTo(address);
  if (mmap(start, size, PROT_READ | PROT_WRITE, kPrivate | MAP_FIXED, -1, 0) != start) return false;
  madvise(start, size, MADV_HUGEPAGE);
  return true;
}

void decommitPages(uint64_t address, uint64_t size) {
  char* start = pointerTo(address);
  // Replacing a mapping can fail where there are too many. The pages can still be given back.
  if (mmap(start, size, PROT_NONE, kPrivate | MAP_FIXED | MAP_NORESERVE, -1, 0) != start) {
    madvise(start, size, MADV_DONTNEED);
  }
}

}  // namespace yonder
