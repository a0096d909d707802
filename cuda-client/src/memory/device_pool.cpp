#include "memory/device_pool.h"

namespace yonder {
namespace {

constexpr uint64_t kAlignment = 512;
constexpr uint32_t kEventWithoutTiming = 2;

}  // namespace

uint64_t DevicePool::allocate(Call& call, const StreamPoint& at, uint64_t size) {
  if (size > AddressRange::kDeviceBytes) return 0;
  uint64_t rounded = roundUp(size, kAlignment);
  uint64_t address = take(at.uniqueId, rounded);
  if (address == 0) {
    collectFromOtherStreams(call, at.uniqueId);
    address = take(at.uniqueId, rounded);
  }
  if (address == 0 && (grow(call, roundUp(size, kSlabBytes)) ||
                       grow(call, roundUp(size, DeviceMemory::kGranuleBytes)))) {
    address = take(at.uniqueId, rounded);
  }
  if (address != 0) noteUsed(size);
  return address;
}

uint64_t DevicePool::take(uint64_t uniqueId, uint64_t size) {
  auto own = lanes_.find(uniqueId);
  if (own == lanes_.end()) return free_.take(size, kAlignment);
  RangeAllocator* sources[] = {&own->second.recent, &own->second.fenced, &free_};
  for (RangeAllocator* source : sources) {
    if (uint64_t address = source->take(size, kAlignment)) return address;
  }
  RangeAllocator together;
  for (RangeAllocator* source : sources) together.add(*source);
  uint64_t address = together.take(size, kAlignment);
  for (RangeAllocator* source : sources) source->takeAll(address, address == 0 ? 0 : size);
  return address;
}

// Without this, a pool would grow for ever if a stream that frees were never waited for.
void DevicePool::collectFromOtherStreams(Call& call, uint64_t uniqueId) {
  Session& session = call.session;
  if (!session.captures.empty()) return;
  // A query lets the lock go, so the next lane is looked up anew each time.
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    uint64_t key = entry->first;
    Lane& lane = entry->second;
    if (key != uniqueId && lane.fence == 0 && !lane.recent.isExhausted() &&
        lane.last.liveStream(session) != nullptr && session.captures.empty()) {
      lane.fence = session.objects.create(Kind::kEvent, 0).id;
      call.append(frames::cuEventCreate{lane.fence, kEventWithoutTiming});
      call.append(frames::yoRecordEvent{lane.fence, kEventWithoutTiming, lane.last.stream, 0});
      lane.fenced = std::exchange(lane.recent, {});
      lane.fencedAt = session.workMark;
    }
    uint64_t fencedAt = lane.fencedAt;
    if (key != uniqueId && lane.fence != 0 &&
        call.awaitCompletion(frames::yoWaitEvent{lane.fence, 1}) == CUDA_SUCCESS) {
      auto same = lanes_.find(key);
      if (same != lanes_.end() && same->second.fencedAt == fencedAt) passFence(call, same->second);
    }
    entry = lanes_.upper_bound(key);
  }
}

void DevicePool::passFence(Call& call, Lane& lane) {
  if (lane.fence == 0) return;
  call.append(frames::cuEventDestroy_v2{lane.fence});
  call.forget(std::exchange(lane.fence, 0));
  free_.add(std::exchange(lane.fenced, {}));
}

bool DevicePool::grow(Call& call, uint64_t size) {
  if (!mayGrowBy(size)) return false;
  uint64_t address = call.session.device.tryBack(call, size);
  if (address == 0) return false;
  slabs_[address] = size;
  free_.release(address, size);
  noteReserved(size);
  return true;
}

void DevicePool::free(const StreamPoint& at, uint64_t address, uint64_t size) {
  Lane& lane = lanes_[at.uniqueId];
  lane.last = at;
  lane.recent.release(address, roundUp(size, kAlignment));
  usedBytes -= size;
}

void DevicePool::freeNow(uint64_t address, uint64_t size) {
  free_.release(address, roundUp(size, kAlignment));
  usedBytes -= size;
}

void DevicePool::afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark) {
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    Lane& lane = entry->second;
    if (!lane.last.isCoveredBy(call.session, stream, workMark)) {
      ++entry;
      continue;
    }
    passFence(call, lane);
    free_.add(lane.recent);
    entry = lanes_.erase(entry);
  }
}

void DevicePool::trim(Call& call, uint64_t keptBytes) {
  if (reservedBytes <= keptBytes || free_.isExhausted()) return;
  std::erase_if(slabs_, [&](const auto& slab) {
    auto [address, size] = slab;
    if (reservedBytes - size < keptBytes || !free_.isFree(address, size)) return false;
    free_.takeAll(address, size);
    call.session.device.unback(call, address, size);
    reservedBytes -= size;
    return true;
  });
}

}  // namespace yonder
