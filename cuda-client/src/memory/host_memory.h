#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "link/notice_reader.h"
#include "memory/address_range.h"
#include "memory/range_allocator.h"

namespace yonder {

// An allocation of pinned memory. The worker has a mirror of it at the same address.
struct Pinned {
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t flags = 0;
  uint64_t bufferId = 0;
  bool freed = false;

  // Exists while the memory is exposed to kernels: what the worker is known to have.
  std::unique_ptr<char[]> shadow;

  // The program asked for a device pointer, so any kernel may use it.
  bool mapped = false;
  // Any launch of a graph may use it.
  bool inGraph = false;

  // Otherwise it is exposed until a wait has covered the last work that named it.
  static constexpr uint32_t kSeveralStreams = UINT32_MAX;
  uint32_t usedOn = 0;
  uint64_t usedAt = 0;
};

// Changed bytes of exposed memory. Mirrors.java draws a line.
struct Patch {
  struct Line {
    uint64_t address;
    uint64_t mask;
    char bytes[64];
  };

  uint64_t number = 0;
  std::vector<Line> lines;
};
using Patches = std::vector<std::shared_ptr<const Patch>>;

// The program's pinned memory, and the device's bytes that are on their way to any host memory.
//
// It has a lock of its own, since the threads that read the connection must never wait for the
// session's. Allocations and exposure change only under both, so either is enough to read them.
class HostMemory {
 public:
  explicit HostMemory(AddressRange range);

  // These need the session's lock.

  // Memory that is not yet known to the worker, or 0.
  uint64_t allocate(uint64_t size);
  void deallocate(uint64_t address, uint64_t size);
  static uint64_t extent(uint64_t size) { return roundUp(size, 4096); }

  void add(Pinned pinned);
  void remove(const Pinned& pinned);
  Pinned* find(uint64_t address) { return entryHolding(pinned_, address); }
  std::map<uint64_t, Pinned>& all() { return pinned_; }
  const std::vector<Pinned*>& exposed() const { return exposed_; }

  void expectDelivery(uint64_t sequence, uint64_t address, uint64_t size);
  void cancelDeliveries(uint64_t firstSequence, uint64_t endSequence);
  bool awaitsDelivery(uint64_t address, uint64_t size);

  // Patches for the first lane. With `repeat`, they are also kept for the answers to callbacks,
  // which could overtake them, until `sentUpTo` gives a position and that is acknowledged.
  Patches expose(Pinned& pinned, bool repeat);
  Patches changes(Pinned& pinned, uint64_t address, uint64_t size, bool repeat);
  // An empty patch, which the worker takes only after all those of the second lane.
  Patches conceal(Pinned& pinned, bool repeat);
  void sentUpTo(uint64_t position, uint64_t acknowledged);

  // These are for any thread.

  Patches changesForAnswer(uint64_t acknowledged);
  void receiveDelivery(const NoticeHeader& header, NoticeReader& reader);
  void receivePatch(const std::string& body);
  std::string snapshot(uint64_t address, uint64_t size);

 private:
  struct Delivery {
    uint64_t address;
    uint64_t size;
  };

  struct Repeated {
    std::shared_ptr<const Patch> patch;
    uint64_t position;
  };

  class PatchBuilder;

  void compare(Pinned& pinned, uint64_t address, uint64_t size, PatchBuilder& builder);
  Patches keepIf(bool repeat, Patches patches);
  void dropAcknowledged(uint64_t acknowledged);

  RangeAllocator addresses_;
  std::mutex mutex_;
  std::map<uint64_t, Pinned> pinned_;
  std::vector<Pinned*> exposed_;
  std::map<uint64_t, Delivery> deliveries_;
  std::deque<Repeated> repeated_;
  uint64_t lastPatch_ = 0;
  bool answeredWithChanges_ = false;
};

}  // namespace yonder
