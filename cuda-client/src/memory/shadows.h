#pragma once

#include <memory>
#include <vector>

#include "base/bytes.h"
#include "memory/pinned.h"
#include "memory/write_tracker.h"

namespace yonder {

// Changed bytes of exposed memory. Mirrors.java draws a line.
struct Patch {
  static constexpr uint64_t kLineBytes = 64;

  struct Line {
    // The bits of the line at `line` whose bytes lie in the range.
    static uint64_t maskOf(uint64_t line, uint64_t address, uint64_t size);

    uint64_t address;
    uint64_t mask;
    char bytes[kLineBytes];
  };

  uint64_t number = 0;
  std::vector<Line> lines;
};
using Patches = std::vector<std::shared_ptr<const Patch>>;

// Gathers lines into patches that each fit a frame.
class PatchBuilder {
 public:
  explicit PatchBuilder(uint64_t& lastNumber) : lastNumber_(lastNumber) {}

  void add(const Patch::Line& line);
  void begin();

  // Of the line at this address.
  uint64_t heldMask(uint64_t line) const;

  Patches patches;
  // Words whose changes are left out for now, by the mirror's address and their size.
  std::vector<std::pair<uint64_t, uint64_t>> held;

 private:
  uint64_t& lastNumber_;
  std::shared_ptr<Patch> open_;
};

// Finds what the host has changed in exposed memory, by comparing it with its shadow. Not
// thread-safe.
class Shadows {
 public:
  // The shadow starts as zeros.
  static void create(Pinned& pinned);
  void destroy(Pinned& pinned);

  // For memory that nothing has written yet: starts to track it without comparing it.
  void trackUnwritten(Pinned& pinned);

  // Adds the differences in a range, and perhaps some around it, and brings the shadow up to date.
  void compare(Pinned& pinned, uint64_t offset, uint64_t size, PatchBuilder& builder);

  // The same for bytes that were read earlier, from this address of the mirror.
  static bool differs(const Pinned& pinned, uint64_t address, Bytes bytes);
  static void add(Pinned& pinned, uint64_t address, Bytes bytes, PatchBuilder& builder);

  // Writes what the device changed into the memory and its shadow.
  static void apply(Pinned& pinned, const Patch::Line& line);

 private:
  bool startTracking(Pinned& pinned);

  WriteTracker tracker_;
};

}  // namespace yonder
