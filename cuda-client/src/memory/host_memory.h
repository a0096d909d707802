#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "link/notice_reader.h"
#include "memory/address_range.h"
#include "memory/range_allocator.h"
#include "memory/shadows.h"

namespace yonder {

// The program's pinned memory, and the device's bytes that are on their way to any host memory.
//
// It has a lock of its own, since the threads that read the connection must never wait for the
// session's. Allocations and exposure change only under both, so either is enough to read them.
class HostMemory {
 public:
  explicit HostMemory(AddressRange range);

  // These need the session's lock.

  // Whole pages of addresses for a mirror, or 0.
  uint64_t takeAddresses(uint64_t size);
  void releaseAddresses(uint64_t address, uint64_t size) { addresses_.release(address, size); }

  Pinned& add(Pinned pinned);
  void remove(const Pinned& pinned);
  // From now on the program's bytes are left alone. It must not be exposed.
  void detach(Pinned& pinned);
  // Removes exposed memory, with no word to the worker.
  void drop(Pinned& pinned);

  // By the mirror's address or the program's.
  Pinned* find(uint64_t address) {
    return range_.isHost(address) ? entryHolding(pinned_, address) : findElsewhere(address);
  }
  // Registered memory and variables, which lie outside the range.
  Pinned* findElsewhere(uint64_t address, uint64_t size = 1);
  // Borrowed memory may have become a stack, which is full of stale addresses.
  bool isBorrowedLine(uint64_t line);
  bool anyElsewhere() const { return !elsewhere_.empty(); }
  std::map<uint64_t, Pinned>& all() { return pinned_; }
  const std::vector<Pinned*>& exposed() const { return exposed_; }

  // Deliveries go to the program's addresses.
  void expectDelivery(uint64_t sequence, uint64_t address, uint64_t size);
  void cancelDeliveries(uint64_t firstSequence, uint64_t endSequence);
  bool awaitsDelivery(uint64_t address, uint64_t size);

  // Patches for the first lane. With `repeat`, they are also kept for the answers to callbacks,
  // which could overtake them, until `sentUpTo` gives a position and that is acknowledged.
  Patches expose(Pinned& pinned, bool repeat);
  // For memory that is still all zeros, on both sides.
  void exposeUnwritten(Pinned& pinned);
  Patches changes(Pinned& pinned, uint64_t offset, uint64_t size, bool repeat);
  // An empty patch, which the worker takes only after all those of the second lane.
  Patches conceal(Pinned& pinned, bool repeat);
  void sentUpTo(uint64_t position, uint64_t acknowledged);
  // The pinned memory whose addresses the answers to callbacks have carried since the last call.
  std::vector<uint64_t> takeNamedInAnswers();

  // These are for any thread.

  Patches changesForAnswer(uint64_t acknowledged);
  // A signal is a word that work in flight waits for. A change to it travels after the changes to
  // all exposed memory that were made before it. The address is the mirror's.
  void beginSignal(uint64_t number, uint64_t address, uint64_t size);
  void endSignal(uint64_t number);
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

  struct Signal {
    uint64_t address;
    uint64_t size;
    bool ended = false;
  };

  // With a null `only`, all exposed memory.
  void compare(Pinned* only, uint64_t offset, uint64_t size, PatchBuilder& builder);
  void noteNamedIn(const Patch& patch);
  void addEverything(Pinned& pinned, PatchBuilder& builder);
  Patches keepIf(bool repeat, Patches patches);
  void dropAcknowledged(uint64_t acknowledged);

  const AddressRange range_;
  RangeAllocator addresses_;
  std::mutex mutex_;
  std::map<uint64_t, Pinned> pinned_;
  std::map<uint64_t, Pinned*> elsewhere_;
  std::vector<Pinned*> exposed_;
  Shadows shadows_;
  std::map<uint64_t, Delivery> deliveries_;
  std::deque<Repeated> repeated_;
  std::map<uint64_t, Signal> signals_;
  std::set<uint64_t> namedInAnswers_;
  std::atomic<bool> anyNamed_{false};
  uint64_t lastPatch_ = 0;
  bool answeredWithChanges_ = false;
};

}  // namespace yonder
