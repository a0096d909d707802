#include "memory/host_pool.h"

#include "memory/pinning.h"
#include "session/waits.h"

namespace yonder {

uint64_t HostPool::allocate(Call& call, const StreamPoint& at, uint64_t size) {
  uint64_t address = take(at.uniqueId, size);
  if (address == 0 && pendingBytes_ >= kSlabBytes) {
    collectFromStreams(call);
    address = take(at.uniqueId, size);
  }
  if (address == 0) address = grow(call, size);
  if (address == 0) return 0;
  Pinned& pinned = *call.session.host.find(address);
  pinned.freed = false;
  pinned.bufferId = call.session.newId();
  pinned.advice.clear();
  noteUsed(size);
  return address;
}

uint64_t HostPool::take(uint64_t uniqueId, uint64_t size) {
  for (auto [entry, end] = unused_.equal_range(size); entry != end; ++entry) {
    auto [address, freedAt] = entry->second;
    if (freedAt && freedAt->uniqueId != uniqueId) continue;
    if (freedAt) pendingBytes_ -= size;
    unused_.erase(entry);
    return address;
  }
  return 0;
}

// Without this, a pool would grow for ever if a stream that frees were never waited for.
void HostPool::collectFromStreams(Call& call) {
  std::map<uint64_t, StreamPoint> streams;
  for (const auto& [size, block] : unused_) {
    if (block.freedAt) streams[block.freedAt->uniqueId] = *block.freedAt;
  }
  for (const auto& [uniqueId, point] : streams) {
    Stream* stream = point.liveStream(call.session);
    if (stream != nullptr && call.session.captures.empty()) {
      awaitStream(call, *stream, Patience::kQuery);
    }
  }
}

uint64_t HostPool::grow(Call& call, uint64_t size) {
  // Blocks of sizes that are no longer asked for must not pile up.
  trim(call, usedHigh);
  if (!mayGrowBy(size)) return 0;
  bool managed = properties.type == kAllocationManaged;
  Pinned* pinned = nullptr;
  try {
    pinned = &pinNew(call, managed ? Pinned::Origin::kManaged : Pinned::Origin::kAllocated, size);
  } catch (const Failure& failure) {
    if (failure.result != CUDA_ERROR_OUT_OF_MEMORY) throw;
    return 0;
  }
  pinned->owner = kNoContext;
  if (managed || exposesAllPinned()) exposeNew(call, *pinned);
  noteReserved(size);
  return pinned->host;
}

void HostPool::free(const StreamPoint& at, uint64_t address, uint64_t size) {
  unused_.emplace(size, Block{address, at});
  pendingBytes_ += size;
  usedBytes -= size;
}

void HostPool::freeNow(uint64_t address, uint64_t size) {
  unused_.emplace(size, Block{address, std::nullopt});
  usedBytes -= size;
}

void HostPool::afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) {
  if (pendingBytes_ == 0) return;
  for (auto& [size, block] : unused_) {
    if (!block.freedAt || !block.freedAt->isCoveredBy(call.session, stream, workMark)) continue;
    block.freedAt.reset();
    pendingBytes_ -= size;
  }
}

void HostPool::trim(Call& call, uint64_t keptBytes) {
  if (reservedBytes <= keptBytes) return;
  std::erase_if(unused_, [&](const auto& entry) {
    const auto& [size, block] = entry;
    if (block.freedAt || reservedBytes - size < keptBytes) return false;
    unpin(call, *call.session.host.find(block.address));
    reservedBytes -= size;
    return true;
  });
}

}  // namespace yonder
