#include "memory/shadows.h"

#include <emmintrin.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "base/messages.h"
#include "link/wire.h"

namespace yonder {
namespace {

using Line = Patch::Line;
using Tracking = Pinned::Tracking;

constexpr uint64_t kLineBytes = Patch::kLineBytes;

// Comparing this much costs about as much as asking the kernel.
constexpr uint64_t kUntrackedBytes = 64 << 10;

// The shadow has whole lines, so that the first and the last need no special case.
char* shadowAt(const Pinned& pinned, uint64_t mirrorAddress) {
  return pinned.shadow.get() + (mirrorAddress - (pinned.address & -kLineBytes));
}

// Only whole pages are tracked, since the others may be shared with another registration.
std::pair<uint64_t, uint64_t> trackedPages(const Pinned& pinned) {
  return {roundUp(pinned.host, kPageBytes), (pinned.host + pinned.size) & -kPageBytes};
}

uint64_t differingBytes(const char* first, const char* second) {
  uint64_t same = 0;
  for (uint64_t offset = 0; offset < kLineBytes; offset += sizeof(__m128i)) {
    __m128i equal = _mm_cmpeq_epi8(load<__m128i>(first, offset), load<__m128i>(second, offset));
    same |= static_cast<uint64_t>(_mm_movemask_epi8(equal)) << offset;
  }
  return ~same;
}

// Only the changed bytes, since the program may be writing their neighbours.
void write(const Line& line, uint64_t mask, char* target) {
  if (mask == UINT64_MAX) {
    std::memcpy(target, line.bytes, kLineBytes);
    return;
  }
  for (; mask != 0; mask &= mask - 1) {
    target[std::countr_zero(mask)] = line.bytes[std::countr_zero(mask)];
  }
}

void warnOfConcurrentWrites() {
  static bool warned = false;
  if (std::exchange(warned, true)) return;
  say("the host and a kernel wrote the same bytes with no wait between them, and the host's write "
      "is "
      "lost: atomics between host and device cannot work over a network");
}

// Reads part of one page, unless the program has given it back to the system.
bool readIfMapped(uint64_t address, uint64_t size, char* target) {
  iovec to{target, size};
  iovec from{pointerTo(address), size};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) >= 0) return true;
  // A sandbox may forbid that call.
  if (errno == EFAULT || msync(pointerTo(address & -kPageBytes), 1, MS_ASYNC) != 0) return false;
  std::memcpy(target, pointerTo(address), size);
  return true;
}

// `bytes` are those of the range, which is in the mirror's addresses.
void addLines(Pinned& pinned, uint64_t address, uint64_t size, const char* bytes,
              PatchBuilder& builder) {
  for (uint64_t at = address & -kLineBytes; at < address + size; at += kLineBytes) {
    char* shadow = shadowAt(pinned, at);
    uint64_t from = std::max(at, address);
    uint64_t length = std::min(at + kLineBytes, address + size) - from;
    Line line{at, 0, {}};
    if (length == kLineBytes) {
      std::memcpy(line.bytes, bytes + (at - address), kLineBytes);
    } else {
      std::memcpy(line.bytes, shadow, kLineBytes);
      std::memcpy(line.bytes + (from - at), bytes + (from - address), length);
    }
    for (uint64_t held = builder.heldMask(at); held != 0; held &= held - 1) {
      line.bytes[std::countr_zero(held)] = shadow[std::countr_zero(held)];
    }
    line.mask = differingBytes(line.bytes, shadow);
    if (line.mask == 0) continue;
    std::memcpy(shadow, line.bytes, kLineBytes);
    builder.add(line);
  }
}

// Between two addresses on the host.
void compareAll(Pinned& pinned, uint64_t from, uint64_t to, PatchBuilder& builder) {
  char borrowed[kPageBytes];
  for (uint64_t size = 0; from < to; from += size) {
    size = std::min(to, (from | (kPageBytes - 1)) + 1) - from;
    const char* bytes = pointerTo(from);
    if (pinned.origin == Pinned::Origin::kBorrowed) {
      if (!readIfMapped(from, size, borrowed)) continue;
      bytes = borrowed;
    }
    uint64_t address = pinned.address + (from - pinned.host);
    if (std::memcmp(bytes, shadowAt(pinned, address), size) != 0) {
      addLines(pinned, address, size, bytes, builder);
    }
  }
}

}  // namespace

uint64_t Line::maskOf(uint64_t line, uint64_t address, uint64_t size) {
  uint64_t from = std::max(line, address);
  uint64_t to = std::min(line + kLineBytes, address + size);
  return from >= to ? 0 : UINT64_MAX >> (kLineBytes - (to - from)) << (from - line);
}

void PatchBuilder::add(const Line& line) {
  if (!open_ || open_->lines.size() == kChunkBytes / sizeof line) begin();
  open_->lines.push_back(line);
}

void PatchBuilder::begin() {
  open_ = std::make_shared<Patch>();
  open_->number = ++lastNumber_;
  patches.push_back(open_);
}

uint64_t PatchBuilder::heldMask(uint64_t line) const {
  uint64_t mask = 0;
  for (auto [address, size] : held) mask |= Line::maskOf(line, address, size);
  return mask;
}

bool Shadows::differs(const Pinned& pinned, uint64_t address, Bytes bytes) {
  return std::memcmp(bytes.data, shadowAt(pinned, address), bytes.size) != 0;
}

void Shadows::add(Pinned& pinned, uint64_t address, Bytes bytes, PatchBuilder& builder) {
  addLines(pinned, address, bytes.size, static_cast<const char*>(bytes.data), builder);
}

void Shadows::create(Pinned& pinned) {
  pinned.shadow.reset(static_cast<char*>(std::calloc(pinned.size + 2 * kLineBytes, 1)));
  if (!pinned.shadow) throw std::bad_alloc();
}

void Shadows::destroy(Pinned& pinned) {
  auto [first, last] = trackedPages(pinned);
  if (pinned.tracking == Tracking::kOn) tracker_.stop(first, last - first);
  pinned.tracking = Tracking::kNotTried;
  pinned.shadow.reset();
}

void Shadows::trackUnwritten(Pinned& pinned) { startTracking(pinned); }

bool Shadows::startTracking(Pinned& pinned) {
  if (pinned.tracking != Tracking::kNotTried || pinned.size <= kUntrackedBytes ||
      pinned.origin == Pinned::Origin::kBorrowed || !(pinned.mapped || pinned.inGraph)) {
    return false;
  }
  auto [first, last] = trackedPages(pinned);
  if (pinned.origin == Pinned::Origin::kRegistered) {
    // The kernel says that a page is a file's only once it is present.
    for (uint64_t page = first; page < last; page += kPageBytes) {
      static_cast<void>(*static_cast<volatile char*>(pointerTo(page)));
    }
  }
  pinned.tracking = tracker_.start(first, last - first) ? Tracking::kOn : Tracking::kImpossible;
  return pinned.tracking == Tracking::kOn;
}

void Shadows::compare(Pinned& pinned, uint64_t offset, uint64_t size, PatchBuilder& builder) {
  if (startTracking(pinned)) {
    return compareAll(pinned, pinned.host, pinned.host + pinned.size, builder);
  }
  uint64_t from = pinned.host + offset;
  uint64_t to = from + size;
  if (pinned.tracking != Tracking::kOn) return compareAll(pinned, from, to, builder);

  auto [first, last] = trackedPages(pinned);
  compareAll(pinned, from, std::min(to, first), builder);
  compareAll(pinned, std::max(from, last), to, builder);
  first = std::max(first, from & -kPageBytes);
  last = std::min(last, roundUp(to, kPageBytes));
  if (first >= last) return;
  tracker_.takeWritten(first, last - first, [&](uint64_t start, uint64_t length) {
    compareAll(pinned, start, start + length, builder);
  });
}

void Shadows::apply(Pinned& pinned, const Line& line) {
  if (pinned.isReadOnly()) return;
  uint64_t mask = line.mask & Line::maskOf(line.address, pinned.address, pinned.size);
  char* host = pointerTo(pinned.host + (line.address - pinned.address));
  char* shadow = shadowAt(pinned, line.address);
  if (pinned.mapped &&
      (mask & differingBytes(host, shadow) & differingBytes(host, line.bytes)) != 0) {
    warnOfConcurrentWrites();
  }
  write(line, mask, host);
  write(line, mask, shadow);
}

}  // namespace yonder
