#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "api/memory_abi.h"

namespace yonder {

constexpr uint64_t kPageBytes = 4096;

// What the program has advised for one page of managed memory.
struct PageAdvice {
  Location preferred{};
  Location prefetchedTo{};
  bool readMostly = false;
  bool accessedByDevice = false;
  bool accessedByHost = false;
};

// Host memory that the worker has a mirror of.
struct Pinned {
  enum class Origin {
    kAllocated,
    kManaged,
    kRegistered,
    // A __managed__ variable. Its mirror is the driver's own variable.
    kVariable,
    // A mapping of physical memory on the host. Its mirror is the node's own mapping, and its flags
    // are the host's access.
    kPhysical,
    // Pageable memory that a graph copies. The program may free it without notice.
    kBorrowed
  };

  enum Flags : uint32_t { kPortable = 1, kDeviceMap = 2, kIoMemory = 4, kReadOnly = 8 };

  bool isManaged() const { return origin == Origin::kManaged || origin == Origin::kVariable; }
  bool isReadOnly() const { return origin == Origin::kRegistered && (flags & kReadOnly) != 0; }

  // Of a byte, by its address on the host or in the mirror.
  uint64_t offsetOf(uint64_t byte) const { return byte - (byte - host < size ? host : address); }

  Origin origin = Origin::kAllocated;
  // The mirror's address, the program's and the one for device work. They differ only where the
  // program or the driver chose one, and all have the same offset in their page.
  uint64_t address = 0;
  uint64_t host = 0;
  uint64_t device = 0;
  uint64_t size = 0;
  uint32_t flags = 0;
  uint64_t bufferId = 0;
  // The context that it ends with, or a variable's module.
  uint32_t owner = 0;
  // The pool that it belongs to, or 0.
  uint32_t pool = 0;
  bool freed = false;
  bool syncMemops = false;
  // Empty until the first advice or prefetch.
  std::vector<PageAdvice> advice;

  // The mirror is these very pages, so the memory is never exposed, and nothing travels for it.
  bool shared = false;
  // Only copies move its bytes, each with frames of its own.
  bool travelsWithCopies() const { return !shared && !shadow; }

  // The mirror has never been written, so it holds zeros.
  bool pristine = true;

  // Exists while the memory is exposed to kernels: what the worker is known to have.
  std::unique_ptr<char[], decltype(&std::free)> shadow{nullptr, &std::free};
  enum class Tracking { kNotTried, kOn, kImpossible };
  Tracking tracking = Tracking::kNotTried;

  // The device may have its address, so any kernel may use it.
  bool mapped = false;
  // Any launch of a graph may use it.
  bool inGraph = false;

  // Otherwise it is exposed until a wait has covered the last work that named it.
  static constexpr uint32_t kSeveralStreams = UINT32_MAX;
  uint32_t usedOn = 0;
  uint64_t usedAt = 0;
};

}  // namespace yonder
