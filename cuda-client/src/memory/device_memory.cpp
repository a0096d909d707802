#include "memory/device_memory.h"

#include "memory/pools.h"
#include "memory/sharing.h"
#include "session/call.h"

namespace yonder {
namespace {

using Origin = DeviceRegion::Origin;

constexpr uint64_t kAlignment = 512;

bool isSmall(uint64_t size) { return size <= DeviceMemory::kGranuleBytes / 2; }

}  // namespace

uint64_t DeviceMemory::allocate(Call& call, uint64_t size) {
  if (size > AddressRange::kDeviceBytes) fail(CUDA_ERROR_OUT_OF_MEMORY);
  uint64_t address = 0;
  if (isSmall(size)) {
    uint64_t rounded = roundUp(size, kAlignment);
    for (auto granule = granules_.begin(); address == 0 && granule != granules_.end(); ++granule) {
      address = granule->second.take(rounded, kAlignment);
    }
    if (address == 0) {
      uint64_t base = back(call, kGranuleBytes);
      address = granules_.try_emplace(base, base, kGranuleBytes).first->second.take(rounded, 1);
    }
  } else {
    address = back(call, roundUp(size, kGranuleBytes));
  }
  add({address, size, Origin::kAllocated, call.session.newId(), 0, thisThread.context});
  return address;
}

void DeviceMemory::free(Call& call, const DeviceRegion& allocation) {
  uint64_t address = allocation.address;
  uint64_t size = allocation.size;
  if (allocation.exported) call.session.part<Sharing>().withdraw(call, address);
  if (!isSmall(size)) return unback(call, address, roundUp(size, kGranuleBytes));
  uint64_t base = address & -kGranuleBytes;
  RangeAllocator& granule = granules_.at(base);
  granule.release(address, roundUp(size, kAlignment));
  if (granule.isUnused()) {
    granules_.erase(base);
    unback(call, base, kGranuleBytes);
  }
}

void DeviceMemory::freeAll(Call& call, uint32_t context) {
  std::erase_if(regions_, [&](const auto& entry) {
    bool ends = entry.second.origin == Origin::kAllocated && entry.second.context == context;
    if (ends) free(call, entry.second);
    return ends;
  });
}

uint64_t DeviceMemory::back(Call& call, uint64_t size) {
  uint64_t address = tryBack(call, size);
  if (address == 0 && call.session.part<Pools>().reclaim(call)) address = tryBack(call, size);
  if (address == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  return address;
}

uint64_t DeviceMemory::tryBack(Call& call, uint64_t size) {
  uint64_t address = addresses_.take(size, kGranuleBytes);
  if (address == 0) return 0;
  Result result = call.tryAwait(frames::yoBack{address, size}).result;
  if (result == CUDA_SUCCESS) return address;
  addresses_.release(address, size);
  if (result != CUDA_ERROR_OUT_OF_MEMORY) fail(result);
  return 0;
}

std::pair<uint64_t, uint64_t> DeviceMemory::granulesOf(const DeviceRegion& region) {
  uint64_t start = region.address & -kGranuleBytes;
  return {start, roundUp(region.address + region.size, kGranuleBytes) - start};
}

void DeviceMemory::unback(Call& call, uint64_t address, uint64_t size) {
  call.append(frames::yoUnback{address});
  addresses_.release(address, size);
}

uint64_t DeviceMemory::reserve(uint64_t size, uint64_t alignment, uint64_t hint) {
  uint64_t address = addresses_.take(size, std::max(alignment, kGranuleBytes), hint);
  if (address != 0) reservations_[address] = {address, size};
  return address;
}

bool DeviceMemory::unreserve(uint64_t address, uint64_t size) {
  auto reservation = reservations_.find(address);
  auto mapping = regions_.lower_bound(address);
  if (reservation == reservations_.end() || reservation->second.size != size ||
      (mapping != regions_.end() && mapping->first < address + size)) {
    return false;
  }
  reservations_.erase(reservation);
  addresses_.release(address, size);
  return true;
}

bool DeviceMemory::isReserved(uint64_t address, uint64_t size) {
  Reservation* reservation = entryHolding(reservations_, address);
  return reservation != nullptr && size <= reservation->address + reservation->size - address;
}

std::pair<uint64_t, uint64_t> DeviceMemory::rangeOf(const DeviceRegion& region) {
  Reservation* reservation = entryHolding(reservations_, region.address);
  if (reservation != nullptr && region.origin == Origin::kMapped)
    return {reservation->address, reservation->size};
  return {region.address, region.size};
}

void DeviceMemory::add(const DeviceRegion& region) {
  regions_.insert_or_assign(region.address, region);
  if (region.origin == Origin::kGlobal) {
    lowestGlobal_ = std::min(lowestGlobal_, region.address);
    highestGlobal_ = std::max(highestGlobal_, region.address + region.size);
  }
}

void DeviceMemory::noteUseOfGlobals(Call& call, Bytes bytes) {
  for (size_t offset = 0; highestGlobal_ != 0 && offset + 8 <= bytes.size; offset += 8) {
    auto word = load<uint64_t>(bytes.data, offset);
    DeviceRegion* region = word >= lowestGlobal_ && word < highestGlobal_ ? find(word) : nullptr;
    if (region != nullptr && region->origin == Origin::kGlobal && !region->reachedKernel) {
      region->reachedKernel = true;
      call.append(frames::yoGlobalReachedKernel{region->address});
    }
  }
}

void DeviceMemory::remove(uint64_t address, uint64_t size) {
  regions_.erase(regions_.lower_bound(address), regions_.lower_bound(address + size));
}

void DeviceMemory::removeGlobalsOf(uint32_t owner) {
  std::erase_if(regions_, [&](const auto& entry) {
    return entry.second.origin == Origin::kGlobal && entry.second.owner == owner;
  });
}

bool DeviceMemory::holds(uint64_t address, uint64_t size, MemoryAccess access) {
  DeviceRegion* region = find(address);
  while (region != nullptr && (region->access & access) == access) {
    uint64_t end = region->address + region->size;
    if (size <= end - address) return true;
    DeviceRegion* next = region->origin == Origin::kMapped ? find(end) : nullptr;
    region = next != nullptr && next->origin == Origin::kMapped ? next : nullptr;
  }
  return false;
}

}  // namespace yonder
