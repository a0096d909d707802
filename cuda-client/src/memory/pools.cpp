#include "memory/pools.h"

#include "memory/device_pool.h"
#include "memory/host_pool.h"
#include "session/waits.h"

namespace yonder {

uint32_t Pools::create(Session& session, const PoolProperties& properties) {
  uint32_t id = session.objects.create(Kind::kPool, 0).id;
  if (Pool::isOnDevice(properties)) {
    pools_[id] = std::make_shared<DevicePool>(properties);
  } else {
    pools_[id] = std::make_shared<HostPool>(properties);
  }
  return id;
}

uint32_t Pools::idOf(Call& call, Handle handle) {
  uint32_t id = call.find(handle, Kind::kPool).id;
  require(!at(id).destroyed);
  return id;
}

void Pools::destroy(Call& call, uint32_t id) {
  auto isIt = [&](const auto& entry) { return entry.second == id; };
  require(std::ranges::none_of(default_, isIt));
  std::erase_if(current_, isIt);
  at(id).destroyed = true;
  afterWait(call, std::nullopt, 0);
}

uint32_t Pools::defaultPool(Session& session, const Home& home) {
  uint32_t& id = default_[home];
  if (id == 0) id = create(session, {home.type, 0, {home.location, home.id}, nullptr, 0, 0, {}});
  return id;
}

uint32_t Pools::currentPool(Session& session, const Home& home) {
  auto chosen = current_.find(home);
  return chosen != current_.end() ? chosen->second : defaultPool(session, home);
}

uint64_t Pools::allocate(Call& call, uint32_t id, const Stream& stream, uint64_t size) {
  // Another thread may destroy it while a reply is awaited.
  std::shared_ptr<Pool> pool = pools_.at(id);
  StreamPoint point{stream.id, stream.uniqueId, 0};
  uint64_t address = pool->allocate(call, point, size);
  if (address == 0 && reclaim(call)) address = pool->allocate(call, point, size);
  if (address == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  Session& session = call.session;
  if (pool->isOnDevice()) {
    session.device.add({address, size, DeviceRegion::Origin::kPooled, session.newId(), id});
  } else {
    session.host.find(address)->pool = id;
  }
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
