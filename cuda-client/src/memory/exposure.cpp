#include "memory/exposure.h"

#include "base/messages.h"
#include "memory/borrowing.h"
#include "memory/pools.h"

namespace yonder {
namespace {

// Memory of up to this size is cheap to compare, and to search for addresses.
constexpr uint64_t kSmallBytes = 64 << 10;

// A parameter of up to this size has no room for a stray word.
constexpr uint32_t kDenseParameterBytes = 64;

// Visits the words at odd places that are in the range of host memory, as in a packed structure.
// All of that range has one or two values in its sixth byte, which is quick to search for.
template <class Visitor>
void forEachUnalignedAddress(const AddressRange& range, Bytes bytes, Visitor visit) {
  constexpr size_t kByte = 5;
  if (bytes.size <= 8) return;
  const char* first = static_cast<const char*>(bytes.data) + kByte;
  const char* end = first + bytes.size - 7;
  uint64_t last = (range.hostBase() + AddressRange::kHostBytes - 1) >> 8 * kByte;
  for (uint64_t value = range.hostBase() >> 8 * kByte; value <= last; value++) {
    for (const char* at = first; at < end; at++) {
      at = static_cast<const char*>(std::memchr(at, static_cast<int>(value), end - at));
      if (at == nullptr) break;
      size_t offset = at - first;
      if (offset % 8 != 0 && range.isHost(load<uint64_t>(bytes.data, offset))) visit(offset);
    }
  }
}

// Marks the pinned memory that these bytes point into as mapped, and lists what was not yet.
// Says whether they point into any.
bool findTargets(Session& session, Bytes bytes, std::vector<Pinned*>& targets) {
  bool found = false;
  auto look = [&](size_t offset) {
    auto word = load<uint64_t>(bytes.data, offset);
    Pinned* pinned = session.range.isHost(word) ? session.host.find(word) : nullptr;
    if (pinned == nullptr || pinned->freed || pinned->origin == Pinned::Origin::kBorrowed) return;
    found = true;
    if (!std::exchange(pinned->mapped, true)) targets.push_back(pinned);
  };
  for (size_t offset = 0; offset + 8 <= bytes.size; offset += 8) look(offset);
  forEachUnalignedAddress(session.range, bytes, look);
  return found;
}

void send(Call& call, const Patches& patches) {
  if (patches.empty()) return;
  for (const auto& patch : patches) {
    call.append(frames::yoPatch{patch->number, Bytes::ofAll(patch->lines)});
  }
  Link& link = call.session.link;
  call.session.host.sentUpTo(link.position(), link.acknowledged());
}

void publishOne(Call& call, Pinned& pinned, uint64_t offset, uint64_t size,
                std::vector<Pinned*>& targets) {
  if (pinned.shared) return;
  Session& session = call.session;
  bool repeat = session.callbacks.anyPending();
  bool wasExposed = pinned.shadow != nullptr;
  Patches patches = wasExposed ? session.host.changes(pinned, offset, size, repeat)
                               : session.host.expose(pinned, repeat);
  send(call, patches);
  if (!wasExposed) call.append(frames::yoExpose{pinned.address});
  for (const auto& patch : patches) {
    for (const Patch::Line& line : patch->lines) {
      // A signal brings the changes to all other memory with it.
      bool isOwn = line.address - (pinned.address & -Patch::kLineBytes) < pinned.size;
      if (isOwn ? pinned.origin == Pinned::Origin::kBorrowed
                : session.host.isBorrowedLine(line.address))
        continue;
      findTargets(session, Bytes::of(line.bytes), targets);
      session.device.noteUseOfGlobals(call, Bytes::of(line.bytes));
    }
  }
}

void publishAll(Call& call, std::vector<Pinned*>& targets) {
  while (!targets.empty()) {
    Pinned& target = *targets.back();
    targets.pop_back();
    publishOne(call, target, 0, target.size, targets);
  }
}

// Also exposes whatever the new bytes point to.
void publish(Call& call, Pinned& pinned, uint64_t offset, uint64_t size) {
  std::vector<Pinned*> targets;
  publishOne(call, pinned, offset, size, targets);
  publishAll(call, targets);
}

template <class Predicate>
void publishExposed(Call& call, Predicate isReachable) {
  std::vector<Pinned*> targets;
  for (uint64_t address : call.session.host.takeNamedInAnswers()) {
    findTargets(call.session, Bytes::of(address), targets);
  }
  publishAll(call, targets);
  const std::vector<Pinned*>& exposed = call.session.host.exposed();
  for (size_t index = 0, count = exposed.size(); index < count; index++) {
    if (isReachable(*exposed[index])) publish(call, *exposed[index], 0, exposed[index]->size);
  }
}

bool isInDenseParameter(std::span<const Function::Parameter> layout, size_t offset) {
  return std::ranges::any_of(layout, [&](const Function::Parameter& parameter) {
    return offset >= parameter.offset && offset + 8 <= parameter.offset + parameter.size &&
           parameter.size <= kDenseParameterBytes;
  });
}

// The word may be just a number, so the launch goes ahead. If not, the kernel faults.
void warnOfHostAddress(const Pinned& pinned) {
  static bool warned = false;
  if (std::exchange(warned, true)) return;
  say(pinned.origin == Pinned::Origin::kRegistered
          ? "a kernel was given the host's address of registered memory, which the device cannot "
            "use: pass it what cudaHostGetDevicePointer returns"
          : "a kernel was given the address of a __managed__ variable that this process could not "
            "map where the device has it: name the variable in the kernel instead");
}

}  // namespace

void share(Call& call, const Stream* stream, Pinned& pinned, uint64_t address, uint64_t size) {
  if (stream == nullptr || stream->capture) {
    pinned.inGraph = true;
  } else {
    bool sameStream = !pinned.shadow || pinned.usedOn == stream->id;
    pinned.usedOn = sameStream ? stream->id : Pinned::kSeveralStreams;
  }
  publish(call, pinned, pinned.offsetOf(address), size);
  // The work follows before the lock is let go, so any wait made after this point covers it.
  pinned.usedAt = ++call.session.workMark;
}

void exposeMapped(Call& call, Pinned& pinned) {
  pinned.mapped = true;
  publish(call, pinned, 0, pinned.size);
}

void shareWithKernel(Call& call, const Stream* stream, Bytes arguments,
                     std::span<const Function::Parameter> layout) {
  Session& session = call.session;
  session.device.noteUseOfGlobals(call, arguments);
  if (session.host.all().empty()) return;
  auto look = [&](size_t offset) {
    auto word = load<uint64_t>(arguments.data, offset);
    if (!session.range.isHost(word) && !session.host.anyElsewhere()) return;
    Pinned* pinned = session.host.find(word);
    if (pinned == nullptr || pinned->freed || pinned->origin == Pinned::Origin::kBorrowed) return;
    if (word - pinned->device >= pinned->size) {
      if (isInDenseParameter(layout, offset)) warnOfHostAddress(*pinned);
    } else if (!pinned->mapped) {
      // A kernel may store the pointer for a later one, so the memory stays exposed, unless that is
      // costly and the word may be stale bytes in a large structure.
      pinned->mapped = pinned->size <= kSmallBytes || isInDenseParameter(layout, offset);
      share(call, stream, *pinned, pinned->address, pinned->size);
    }
  };
  for (size_t offset = 0; offset + 8 <= arguments.size; offset += 8) look(offset);
  forEachUnalignedAddress(session.range, arguments, look);
  publishExposed(call, [](const Pinned& pinned) { return pinned.mapped; });
}

void shareWithGraph(Call& call) {
  awaitOverlappingLoans(call);
  publishExposed(call, [](const Pinned& pinned) { return pinned.mapped || pinned.inGraph; });
}

void shareWithData(Call& call, Bytes data) {
  Session& session = call.session;
  if (data.size <= kSmallBytes) session.device.noteUseOfGlobals(call, data);
  if (session.host.all().empty()) return;
  // A table of pointers has one near its start. Bulk data is not worth searching.
  std::vector<Pinned*> targets;
  if (findTargets(session, {data.data, std::min(data.size, kSmallBytes)}, targets) &&
      data.size > kSmallBytes) {
    findTargets(session, data, targets);
  }
  publishAll(call, targets);
}

void concealUnused(Call& call, std::optional<uint32_t> stream, uint64_t workMark) {
  const std::vector<Pinned*>& exposed = call.session.host.exposed();
  for (size_t index = exposed.size(); index-- > 0;) {
    Pinned& pinned = *exposed[index];
    if (!pinned.mapped && !pinned.inGraph && pinned.usedAt <= workMark &&
        (!stream || pinned.usedOn == *stream)) {
      conceal(call, pinned);
    }
  }
  call.session.part<Pools>().afterWait(call, stream, workMark);
}

void conceal(Call& call, Pinned& pinned) {
  send(call, call.session.host.conceal(pinned, call.session.callbacks.anyPending()));
  call.append(frames::yoConceal{pinned.address});
}

}  // namespace yonder
