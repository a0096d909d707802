#include "memory/exposure.h"

namespace yonder {
namespace {

void send(Call& call, const Patches& patches) {
  if (patches.empty()) return;
  for (const auto& patch : patches) {
    call.append(frames::yoPatch{patch->number, Bytes::ofAll(patch->lines)});
  }
  Link& link = call.session.link;
  call.session.host.sentUpTo(link.position(), link.acknowledged());
}

void publish(Call& call, Pinned& pinned, uint64_t address, uint64_t size) {
  HostMemory& host = call.session.host;
  bool repeat = call.session.callbacks.anyPending();
  if (pinned.shadow) return send(call, host.changes(pinned, address, size, repeat));
  send(call, host.expose(pinned, repeat));
  call.append(frames::yoExpose{pinned.address});
}

void conceal(Call& call, Pinned& pinned) {
  send(call, call.session.host.conceal(pinned, call.session.callbacks.anyPending()));
  call.append(frames::yoConceal{pinned.address});
}

}  // namespace

void share(Call& call, const Stream* stream, Pinned& pinned, uint64_t address, uint64_t size) {
  if (stream == nullptr || stream->capture) {
    pinned.inGraph = true;
  } else {
    bool sameStream = !pinned.shadow || pinned.usedOn == stream->id;
    pinned.usedOn = sameStream ? stream->id : Pinned::kSeveralStreams;
  }
  publish(call, pinned, address, size);
  // The work follows before the lock is let go, so any wait made after this point covers it.
  pinned.usedAt = ++call.session.workMark;
}

void exposeMapped(Call& call, Pinned& pinned) {
  pinned.mapped = true;
  publish(call, pinned, pinned.address, pinned.size);
}

void shareWithKernel(Call& call, const Stream* stream, Bytes arguments) {
  // A kernel may store the pointer for a later one, so memory that is cheap to compare stays
  // exposed.
  constexpr uint64_t kKeptExposedBytes = 64 << 10;
  Session& session = call.session;
  session.device.noteUseOfGlobals(call, arguments);
  if (session.host.all().empty()) return;
  for (size_t offset = 0; offset + 8 <= arguments.size; offset += 8) {
    auto word = load<uint64_t>(arguments.data, offset);
    if (!session.range.isHost(word)) continue;
    if (Pinned* pinned = session.host.find(word)) {
      share(call, stream, *pinned, pinned->address, pinned->size);
      pinned->mapped = pinned->mapped || pinned->size <= kKeptExposedBytes;
    }
  }
  for (Pinned* pinned : session.host.exposed()) {
    if (pinned->mapped) publish(call, *pinned, pinned->address, pinned->size);
  }
}

void shareWithGraph(Call& call) {
  for (Pinned* pinned : call.session.host.exposed()) {
    if (pinned->mapped || pinned->inGraph) publish(call, *pinned, pinned->address, pinned->size);
  }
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
}

void unpin(Call& call, Pinned& pinned) {
  if (pinned.shadow) conceal(call, pinned);
  call.append(frames::yoUnpin{pinned.address});
  call.session.host.remove(pinned);
}

}  // namespace yonder
