#include "memory/pools.h"

#include "session/waits.h"

namespace yonder {

uint32_t Pools::create(Session& session, const PoolProperties& properties) {
  uint32_t id = session.objects.create(Kind::kPool, 0).id;
  pools_[id] = std::make_shared<Pool>(properties);
  return id;
}

uint32_t Pools::idOf(Call& call, Handle handle) {
  uint32_t id = call.find(handle, Kind::kPool).id;
  require(!at(id).destroyed);
  return id;
}

void Pools::destroy(Call& call, uint32_t id) {
  require(id != default_);
  if (id == current_) current_ = 0;
  at(id).destroyed = true;
  afterWait(call, std::nullopt, 0);
}

uint32_t Pools::defaultPool(Session& session) {
  if (default_ == 0) {
    default_ = create(session, {kAllocationPinned, 0, {Location::kDevice, 0}, nullptr, 0, 0, {}});
  }
  return default_;
}

uint64_t Pools::allocate(Call& call, uint32_t id, const Stream& stream, uint64_t size) {
  // Another thread may destroy it while a reply is awaited.
  std::shared_ptr<Pool> pool = pools_.at(id);
  StreamPoint point{stream.id, stream.uniqueId, 0};
  uint64_t address = pool->allocate(call, point, size);
  if (address == 0 && reclaim(call)) address = pool->allocate(call, point, size);
  if (address == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  call.session.device.add({address, size, DeviceRegion::Origin::kPooled, call.session.newId(), id});
  return address;
}

void Pools::freeAfter(const StreamPoint& point, std::function<void(Call&)> free) {
  pending_.push_back({point, std::move(free)});
}

void Pools::afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) {
  for (auto& [id, pool] : pools_) pool->afterWait(call, stream, workMark);
  std::erase_if(pending_, [&](const PendingFree& pending) {
    bool covered = pending.point.isCoveredBy(call.session, stream, workMark);
    if (covered) pending.free(call);
    return covered;
  });
  std::erase_if(pools_, [&](const auto& entry) {
    Pool& pool = *entry.second;
    pool.trim(call, pool.destroyed ? 0 : pool.releaseThreshold);
    bool gone = pool.destroyed && pool.reservedBytes == 0 && pool.usedBytes == 0 &&
                entry.second.use_count() == 1;
    if (gone) call.forget(entry.first);
    return gone;
  });
}

bool Pools::reclaim(Call& call) {
  bool pending = !pending_.empty() || std::ranges::any_of(pools_, [](const auto& entry) {
    return entry.second->hasPendingFrees();
  });
  bool waited = pending && call.session.captures.empty() && !thisThread.inCallback;
  if (waited) {
    awaitContext(call);
    afterWait(call, std::nullopt, call.session.idleAt);
  }
  bool trimmed = false;
  for (auto& [id, pool] : pools_) {
    uint64_t before = pool->reservedBytes;
    pool->trim(call, 0);
    trimmed |= pool->reservedBytes < before;
  }
  return waited || trimmed;
}

}  // namespace yonder
