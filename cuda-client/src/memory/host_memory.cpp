#include "memory/host_memory.h"

#include <algorithm>
#include <utility>

#include "base/messages.h"

namespace yonder {
namespace {

using Line = Patch::Line;

constexpr uint64_t kLineBytes = Patch::kLineBytes;
constexpr uint64_t kHugePageBytes = 2 << 20;
constexpr uint64_t kNotYetSent = UINT64_MAX;

// Data is searched for these addresses. From here on, few pairs of ordinary numbers look like one.
constexpr uint64_t kFirstOffset = 0x9e00'0000;

void warnOfLateAddress() {
  static bool warned = false;
  if (std::exchange(warned, true)) return;
  say("the address of pinned memory was stored where kernels can read it while a callback was due. "
      "Kernels that are launched from now on can use it, but one that was launched before would "
      "see stale bytes: call cudaHostGetDevicePointer for that memory first");
}

}  // namespace

HostMemory::HostMemory(AddressRange range)
    : range_(range),
      addresses_(range.hostBase() + kFirstOffset, AddressRange::kHostBytes - kFirstOffset) {}

uint64_t HostMemory::takeAddresses(uint64_t size) {
  return addresses_.take(size, size >= kHugePageBytes ? kHugePageBytes : kPageBytes);
}

Pinned& HostMemory::add(Pinned pinned) {
  std::lock_guard lock(mutex_);
  uint64_t address = pinned.address;
  Pinned& added = pinned_.emplace(address, std::move(pinned)).first->second;
  if (added.host != address && added.origin != Pinned::Origin::kBorrowed) {
    elsewhere_[added.host] = &added;
  }
  return added;
}

void HostMemory::detach(Pinned& pinned) {
  std::lock_guard lock(mutex_);
  pinned.freed = true;
  auto entry = elsewhere_.find(pinned.host);
  if (entry == elsewhere_.end() || entry->second != &pinned) return;
  elsewhere_.erase(entry);
  for (auto& [sequence, delivery] : deliveries_) {
    if (delivery.address - pinned.host < pinned.size) delivery.address = 0;
  }
}

void HostMemory::remove(const Pinned& pinned) {
  std::lock_guard lock(mutex_);
  uint64_t address = pinned.address;
  pinned_.erase(address);
}

void HostMemory::drop(Pinned& pinned) {
  {
    std::lock_guard lock(mutex_);
    std::erase(exposed_, &pinned);
    shadows_.destroy(pinned);
  }
  detach(pinned);
  remove(pinned);
}

Pinned* HostMemory::findElsewhere(uint64_t address, uint64_t size) {
  auto after = elsewhere_.lower_bound(address + size);
  if (after == elsewhere_.begin()) return nullptr;
  Pinned* pinned = std::prev(after)->second;
  return pinned->host + pinned->size > address ? pinned : nullptr;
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
  Shadows::create(pinned);
  exposed_.push_back(&pinned);
  PatchBuilder builder(lastPatch_);
  if (std::exchange(pinned.pristine, false)) {
    shadows_.compare(pinned, 0, pinned.size, builder);
  } else {
    addEverything(pinned, builder);
  }
  return keepIf(repeat, std::move(builder.patches));
}

void HostMemory::exposeUnwritten(Pinned& pinned) {
  std::lock_guard lock(mutex_);
  Shadows::create(pinned);
  exposed_.push_back(&pinned);
  pinned.pristine = false;
  shadows_.trackUnwritten(pinned);
}

void HostMemory::addEverything(Pinned& pinned, PatchBuilder& builder) {
  uint64_t first = pinned.address & -kLineBytes;
  std::memcpy(&pinned.shadow[pinned.address - first], pointerTo(pinned.host), pinned.size);

  // Where a copy is still to arrive, the mirror is the newer.
  std::vector<uint64_t> masks(
      roundUp(pinned.address + pinned.size - first, kLineBytes) / kLineBytes, UINT64_MAX);
  for (const auto& [sequence, delivery] : deliveries_) {
    if (delivery.address - pinned.host >= pinned.size) continue;
    uint64_t start = pinned.address + (delivery.address - pinned.host);
    for (uint64_t line = start & -kLineBytes; line < start + delivery.size; line += kLineBytes) {
      masks[(line - first) / kLineBytes] &= ~Line::maskOf(line, start, delivery.size);
    }
  }
  for (uint64_t index = 0; index < masks.size(); index++) {
    Line line{first + index * kLineBytes, masks[index], {}};
    std::memcpy(line.bytes, &pinned.shadow[index * kLineBytes], kLineBytes);
    builder.add(line);
  }
}

Patches HostMemory::changes(Pinned& pinned, uint64_t offset, uint64_t size, bool repeat) {
  std::lock_guard lock(mutex_);
  PatchBuilder builder(lastPatch_);
  compare(&pinned, offset, size, builder);
  // An answer may have taken the changes. The worker must have those before the work that follows.
  if (std::exchange(answeredWithChanges_, false) && builder.patches.empty()) builder.begin();
  return keepIf(repeat, std::move(builder.patches));
}

void HostMemory::compare(Pinned* only, uint64_t offset, uint64_t size, PatchBuilder& builder) {
  struct Reading {
    Pinned* pinned;
    uint64_t address, size, value;
  };
  std::vector<Reading> changed;
  for (auto entry = signals_.begin(); entry != signals_.end();) {
    auto [address, bytes, ended] = entry->second;
    // One that has ended is read once more, since the report of its page may have been used up.
    entry = ended ? signals_.erase(entry) : std::next(entry);
    Pinned* pinned = entryHolding(pinned_, address);
    if (pinned == nullptr || !pinned->shadow) continue;
    const char* word = pointerTo(pinned->host + (address - pinned->address));
    uint64_t value =
        bytes == sizeof(uint32_t)
            ? __atomic_load_n(reinterpret_cast<const uint32_t*>(word), __ATOMIC_ACQUIRE)
            : __atomic_load_n(reinterpret_cast<const uint64_t*>(word), __ATOMIC_ACQUIRE);
    builder.held.emplace_back(address, bytes);
    if (Shadows::differs(*pinned, address, {&value, bytes})) {
      changed.push_back({pinned, address, bytes, value});
    }
    if (ended) builder.held.pop_back();
  }
  if (only != nullptr && changed.empty()) return shadows_.compare(*only, offset, size, builder);
  for (Pinned* pinned : exposed_) shadows_.compare(*pinned, 0, pinned->size, builder);
  auto held = std::exchange(builder.held, {});
  for (const Reading& each : changed) {
    // For a word that was not held back, the comparison may have sent a newer value.
    bool wasHeld = std::ranges::find(held, std::pair(each.address, each.size)) != held.end();
    const char* now = pointerTo(each.pinned->host + (each.address - each.pinned->address));
    Bytes bytes{wasHeld ? static_cast<const void*>(&each.value) : now, each.size};
    Shadows::add(*each.pinned, each.address, bytes, builder);
  }
}

void HostMemory::beginSignal(uint64_t number, uint64_t address, uint64_t size) {
  std::lock_guard lock(mutex_);
  signals_[number] = {address, size};
}

void HostMemory::endSignal(uint64_t number) {
  std::lock_guard lock(mutex_);
  signals_.at(number).ended = true;
}

// Exposing takes the session's lock and the first lane, so an answer must leave it to the next
// launch.
void HostMemory::noteNamedIn(const Patch& patch) {
  for (const Line& line : patch.lines) {
    for (uint64_t offset = 0; offset < kLineBytes; offset += sizeof(uint64_t)) {
      auto word = load<uint64_t>(line.bytes, offset);
      const Pinned* target = range_.isHost(word) ? entryHolding(pinned_, word) : nullptr;
      if (target == nullptr || target->shared || target->origin == Pinned::Origin::kBorrowed ||
          isBorrowedLine(line.address)) {
        continue;
      }
      namedInAnswers_.insert(target->address);
      anyNamed_ = true;
      if (!target->shadow) warnOfLateAddress();
    }
  }
}

bool HostMemory::isBorrowedLine(uint64_t line) {
  auto after = pinned_.lower_bound(line + kLineBytes);
  return after != pinned_.begin() && std::prev(after)->second.origin == Pinned::Origin::kBorrowed;
}

std::vector<uint64_t> HostMemory::takeNamedInAnswers() {
  if (!anyNamed_) return {};
  std::lock_guard lock(mutex_);
  anyNamed_ = false;
  auto named = std::exchange(namedInAnswers_, {});
  return {named.begin(), named.end()};
}

Patches HostMemory::conceal(Pinned& pinned, bool repeat) {
  std::lock_guard lock(mutex_);
  std::erase(exposed_, &pinned);
  shadows_.destroy(pinned);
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
  compare(nullptr, 0, 0, builder);
  for (const auto& patch : builder.patches) {
    if (patch->number > before) noteNamedIn(*patch);
  }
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
    uint64_t offset = pinned->address % kLineBytes + pinned->offsetOf(address);
    std::memcpy(&pinned->shadow[offset], pointerTo(address), size);
  }
}

void HostMemory::receivePatch(const std::string& body) {
  std::lock_guard lock(mutex_);
  for (size_t offset = 0; offset + sizeof(Line) <= body.size(); offset += sizeof(Line)) {
    auto line = load<Line>(body.data(), offset);
    // The memory may have been concealed or freed while the patch was on its way.
    // It starts in the line or before it, since no two mirrors share a page.
    auto after = pinned_.lower_bound(line.address + kLineBytes);
    if (after == pinned_.begin() || line.address % kLineBytes != 0) continue;
    Pinned& pinned = std::prev(after)->second;
    if (pinned.shadow && line.address < pinned.address + pinned.size) Shadows::apply(pinned, line);
  }
}

std::string HostMemory::snapshot(uint64_t address, uint64_t size) {
  std::lock_guard lock(mutex_);
  Pinned* pinned = entryHolding(pinned_, address);
  if (pinned == nullptr || size > pinned->address + pinned->size - address) {
    throw ProtocolError("it asked for bytes outside pinned memory");
  }
  if (pinned->freed && pinned->origin == Pinned::Origin::kRegistered) return std::string(size, 0);
  return {pointerTo(pinned->host + (address - pinned->address)), size};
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
