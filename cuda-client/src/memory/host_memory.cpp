#include "memory/host_memory.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace yonder {
namespace {

using Line = Patch::Line;

constexpr uint64_t kLineBytes = sizeof Line::bytes;
constexpr uint64_t kHugePageBytes = 2 << 20;
constexpr uint64_t kNotYetSent = UINT64_MAX;

// Only the changed bytes, since the program may be writing their neighbours.
void apply(const Line& line, char* target) {
  for (uint64_t mask = line.mask; mask != 0; mask &= mask - 1) {
    target[std::countr_zero(mask)] = line.bytes[std::countr_zero(mask)];
  }
}

// The bits of the line at `line` whose bytes lie in the range.
uint64_t maskOf(uint64_t line, uint64_t address, uint64_t size) {
  uint64_t from = std::max(line, address);
  uint64_t to = std::min(line + kLineBytes, address + size);
  return from >= to ? 0 : UINT64_MAX >> (kLineBytes - (to - from)) << (from - line);
}

}  // namespace

// Gathers lines into patches that each fit a frame.
class HostMemory::PatchBuilder {
 public:
  explicit PatchBuilder(uint64_t& lastNumber) : lastNumber_(lastNumber) {}

  void add(const Line& line) {
    if (!open_ || open_->lines.size() == kChunkBytes / sizeof line) begin();
    open_->lines.push_back(line);
  }

  void begin() {
    open_ = std::make_shared<Patch>();
    open_->number = ++lastNumber_;
    patches.push_back(open_);
  }

  Patches patches;

 private:
  uint64_t& lastNumber_;
  std::shared_ptr<Patch> open_;
};

HostMemory::HostMemory(AddressRange range)
    : addresses_(range.hostBase(), AddressRange::kHostBytes) {}

uint64_t HostMemory::allocate(uint64_t size) {
  if (size > AddressRange::kHostBytes) return 0;
  uint64_t address = addresses_.take(extent(size), size >= kHugePageBytes ? kHugePageBytes : 4096);
  if (address != 0 && !commitPages(address, extent(size))) {
    deallocate(address, size);
    return 0;
  }
  return address;
}

void HostMemory::deallocate(uint64_t address, uint64_t size) {
  decommitPages(address, extent(size));
  addresses_.release(address, extent(size));
}

void HostMemory::add(Pinned pinned) {
  std::lock_guard lock(mutex_);
  uint64_t address = pinned.address;
  pinned_.emplace(address, std::move(pinned));
}

void HostMemory::remove(const Pinned& pinned) {
  std::lock_guard lock(mutex_);
  uint64_t address = pinned.address;
  deallocate(address, pinned.size);
  pinned_.erase(address);
}

void HostMemory::expectDelivery(uint64_t sequence, uint64_t address, uint64_t size) {
  std::lock_guard lock(mutex_);
  deliveries_[sequence] = {address, size};
}

void HostMemory::cancelDeliveries(uint64_t firstSequence, uint64_t endSequence) {
  std::lock_guard lock(mutex_);
  auto end = deliveries_.lower_bound(endSequence);
  for (auto entry = deliveries_.lower_bound(firstSequence); entry != end; ++entry) {
    entry->second.address = 0;
  }
}

bool HostMemory::awaitsDelivery(uint64_t address, uint64_t size) {
  std::lock_guard lock(mutex_);
  return std::ranges::any_of(deliveries_, [&](const auto& entry) {
    const Delivery& delivery = entry.second;
    return delivery.address < address + size && address < delivery.address + delivery.size;
  });
}

Patches HostMemory::expose(Pinned& pinned, bool repeat) {
  std::lock_guard lock(mutex_);
  uint64_t size = roundUp(pinned.size, kLineBytes);
  pinned.shadow = std::make_unique_for_overwrite<char[]>(size);
  std::memcpy(pinned.shadow.get(), pointerTo(pinned.address), size);
  exposed_.push_back(&pinned);

  // Where a copy is still to arrive, the mirror is the newer.
  std::vector<uint64_t> masks(size / kLineBytes, UINT64_MAX);
  for (const auto& [sequence, delivery] : deliveries_) {
    if (delivery.address - pinned.address >= pinned.size) continue;
    for (uint64_t line = delivery.address & -kLineBytes; line < delivery.address + delivery.size;
         line += kLineBytes) {
      masks[(line - pinned.address) / kLineBytes] &= ~maskOf(line, delivery.address, delivery.size);
    }
  }
  PatchBuilder builder(lastPatch_);
  for (uint64_t offset = 0; offset < size; offset += kLineBytes) {
    Line line{pinned.address + offset, masks[offset / kLineBytes], {}};
    std::memcpy(line.bytes, &pinned.shadow[offset], kLineBytes);
    builder.add(line);
  }
  return keepIf(repeat, std::move(builder.patches));
}

Patches HostMemory::changes(Pinned& pinned, uint64_t address, uint64_t size, bool repeat) {
  std::lock_guard lock(mutex_);
  PatchBuilder builder(lastPatch_);
  compare(pinned, address, size, builder);
  // An answer may have taken the changes. The worker must have those before the work that follows.
  if (std::exchange(answeredWithChanges_, false) && builder.patches.empty()) builder.begin();
  return keepIf(repeat, std::move(builder.patches));
}

Patches HostMemory::conceal(Pinned& pinned, bool repeat) {
  std::lock_guard lock(mutex_);
  std::erase(exposed_, &pinned);
  pinned.shadow.reset();
  PatchBuilder builder(lastPatch_);
  builder.begin();
  return keepIf(repeat, std::move(builder.patches));
}

void HostMemory::sentUpTo(uint64_t position, uint64_t acknowledged) {
  std::lock_guard lock(mutex_);
  for (auto kept = repeated_.rbegin(); kept != repeated_.rend() && kept->position == kNotYetSent;
       ++kept) {
    kept->position = position;
  }
  dropAcknowledged(acknowledged);
}

Patches HostMemory::changesForAnswer(uint64_t acknowledged) {
  std::lock_guard lock(mutex_);
  dropAcknowledged(acknowledged);
  PatchBuilder builder(lastPatch_);
  for (const Repeated& kept : repeated_) builder.patches.push_back(kept.patch);
  repeated_.clear();
  uint64_t before = lastPatch_;
  for (Pinned* pinned : exposed_) compare(*pinned, pinned->address, pinned->size, builder);
  answeredWithChanges_ |= lastPatch_ != before;
  return std::move(builder.patches);
}

void HostMemory::receiveDelivery(const NoticeHeader& header, NoticeReader& reader) {
  std::lock_guard lock(mutex_);
  auto entry = deliveries_.find(header.subject);
  if (entry == deliveries_.end() || entry->second.size != header.length) {
    throw ProtocolError("it delivered bytes that no copy asked for");
  }
  auto [address, size] = entry->second;
  // If the connection breaks midway, the next worker delivers it again.
  if (address == 0) {
    reader.readBody(header);
  } else {
    reader.readBody(pointerTo(address), size);
  }
  deliveries_.erase(entry);
  if (Pinned* pinned = find(address); pinned != nullptr && pinned->shadow) {
    std::memcpy(&pinned->shadow[address - pinned->address], pointerTo(address), size);
  }
}

void HostMemory::receivePatch(const std::string& body) {
  std::lock_guard lock(mutex_);
  for (size_t offset = 0; offset + sizeof(Line) <= body.size(); offset += sizeof(Line)) {
    auto line = load<Line>(body.data(), offset);
    // The memory may have been concealed or freed while the patch was on its way.
    Pinned* pinned = line.address % kLineBytes == 0 ? find(line.address) : nullptr;
    if (pinned != nullptr && pinned->shadow) {
      apply(line, pointerTo(line.address));
      apply(line, &pinned->shadow[line.address - pinned->address]);
    }
  }
}

std::string HostMemory::snapshot(uint64_t address, uint64_t size) {
  std::lock_guard lock(mutex_);
  Pinned* pinned = find(address);
  if (pinned == nullptr || size > pinned->address + pinned->size - address) {
    throw ProtocolError("it asked for bytes outside pinned memory");
  }
  return {pointerTo(address), size};
}

void HostMemory::compare(Pinned& pinned, uint64_t address, uint64_t size, PatchBuilder& builder) {
  constexpr uint64_t kBlockBytes = 4096;
  uint64_t end = roundUp(address + size, kLineBytes);
  for (uint64_t block = address & -kLineBytes; block < end; block += kBlockBytes) {
    uint64_t length = std::min(kBlockBytes, end - block);
    char* shadow = &pinned.shadow[block - pinned.address];
    if (std::memcmp(pointerTo(block), shadow, length) == 0) continue;
    for (uint64_t offset = 0; offset < length; offset += kLineBytes) {
      Line line{block + offset, 0, {}};
      std::memcpy(line.bytes, pointerTo(line.address), kLineBytes);
      for (uint64_t index = 0; index < kLineBytes; index++) {
        line.mask |= uint64_t{line.bytes[index] != shadow[offset + index]} << index;
      }
      std::memcpy(shadow + offset, line.bytes, kLineBytes);
      if (line.mask != 0) builder.add(line);
    }
  }
}

Patches HostMemory::keepIf(bool repeat, Patches patches) {
  if (repeat) {
    for (const auto& patch : patches) repeated_.push_back({patch, kNotYetSent});
  }
  return patches;
}

void HostMemory::dropAcknowledged(uint64_t acknowledged) {
  while (!repeated_.empty() && repeated_.front().position <= acknowledged) repeated_.pop_front();
}

}  // namespace yonder
