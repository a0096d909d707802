#include "memory/write_tracker.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "base/bytes.h"
#include "gateway/settings.h"

namespace yonder {
namespace {

// The kernel's interface, which the headers of the building machine may be too old for.
struct ApiRequest {
  uint64_t api, features, ioctls;
};

struct RangeRequest {
  uint64_t start, length;
};

struct RegisterRequest {
  RangeRequest range;
  uint64_t mode, ioctls;
};

struct ProtectRequest {
  RangeRequest range;
  uint64_t mode;
};

struct ScanRequest {
  uint64_t size, flags, start, end, stoppedAt, runs, runCapacity, maxPages;
  uint64_t inverted, required, anyOf, returned;
};

constexpr uint64_t kApi = 0xAA;
constexpr auto kNegotiate = _IOWR(kApi, 0x3F, ApiRequest);
constexpr auto kRegister = _IOWR(kApi, 0x00, RegisterRequest);
constexpr auto kUnregister = _IOR(kApi, 0x01, RangeRequest);
constexpr auto kProtect = _IOWR(kApi, 0x06, ProtectRequest);
constexpr auto kScan = _IOWR('f', 16, ScanRequest);

constexpr int kUserModeOnly = 1;
constexpr uint64_t kUnpopulatedAndAsynchronous = 1 << 13 | 1 << 15;
constexpr uint64_t kRegisterForProtection = 2;
constexpr uint64_t kProtectPages = 1;
constexpr uint64_t kProtectMatchingOrFail = 3;
constexpr uint64_t kPageIsWritten = 1 << 1;
constexpr uint64_t kPageIsFile = 1 << 2;

ScanRequest scanFor(uint64_t category, uint64_t start, uint64_t end,
                    std::span<WriteTracker::Run> runs) {
  return {sizeof(ScanRequest), 0, start, end,      0, addressOf(runs.data()),
          runs.size(),         0, 0,     category, 0, category};
}

}  // namespace

bool WriteTracker::open() {
  if (!std::exchange(opened_, true) && !isOn("YONDER_NO_WRITE_TRACKING")) {
    // Handling only user-mode faults needs no privilege, and no fault is handled here anyway.
    int faults = static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | kUserModeOnly));
    ApiRequest request{kApi, kUnpopulatedAndAsynchronous, 0};
    if (faults >= 0 && ioctl(faults, kNegotiate, &request) == 0) {
      faults_ = faults;
      pageMap_ = ::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    } else if (faults >= 0) {
      close(faults);
    }
  }
  return pageMap_ >= 0;
}

bool WriteTracker::start(uint64_t address, uint64_t size) {
  if (!open()) return false;
  ScanRequest files = scanFor(kPageIsFile, address, address + size, std::span(runs_).first(1));
  RegisterRequest registration{{address, size}, kRegisterForProtection, 0};
  if (ioctl(pageMap_, kScan, &files) != 0 || ioctl(faults_, kRegister, &registration) != 0) {
    return false;
  }
  ProtectRequest protection{{address, size}, kProtectPages};
  if (ioctl(faults_, kProtect, &protection) == 0) return true;
  stop(address, size);
  return false;
}

void WriteTracker::stop(uint64_t address, uint64_t size) const {
  RangeRequest range{address, size};
  ioctl(faults_, kUnregister, &range);
}

std::span<const WriteTracker::Run> WriteTracker::scanWritten(uint64_t& address, uint64_t end) {
  ScanRequest request = scanFor(kPageIsWritten, address, end, runs_);
  request.flags = kProtectMatchingOrFail;
  int count = ioctl(pageMap_, kScan, &request);
  if (count < 0 || request.stoppedAt <= address) {
    // The program has closed the descriptors, or mapped something else here.
    runs_[0] = {std::exchange(address, end), end, kPageIsWritten};
    return std::span(runs_).first(1);
  }
  address = request.stoppedAt;
  return std::span(runs_).first(count);
}

}  // namespace yonder
