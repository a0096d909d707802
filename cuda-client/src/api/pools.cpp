// Stream-ordered allocation.
#include "memory/pools.h"

#include "api/decompression.h"
#include "api/graph_memory.h"
#include "driver_api.h"
#include "memory/release.h"
#include "memory/sharing.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;

enum Attribute : int32_t {
  kFirstPolicy = 1,
  kLastPolicy = 3,
  kReleaseThreshold,
  kReserved,
  kReservedHigh,
  kUsed,
  kUsedHigh
};

Pools& poolsOf(Call& call) { return call.session.part<Pools>(); }

Pool& findPool(Call& call, Handle handle) {
  return poolsOf(call).at(poolsOf(call).idOf(call, handle));
}

Pools::Home homeOf(const Location* location, int32_t type) {
  require(location != nullptr && (type == kAllocationPinned || type == kAllocationManaged));
  require(location->type == Location::kDevice || location->isHost() ||
          (location->type == Location::kNone && type == kAllocationManaged));
  require(location->type != Location::kDevice || location->id == 0);
  require(location->type != Location::kHostNuma || location->id >= 0);
  return {type, location->type, location->type == Location::kHostNuma ? location->id : 0};
}

MemoryAccess accessOf(const Pool& pool, bool byDevice) {
  if (pool.properties.type == kAllocationManaged || pool.isOnDevice() == byDevice) {
    return kAccessReadWrite;
  }
  return byDevice ? pool.deviceAccess : kAccessNone;
}

Result allocate(Call& call, uint64_t* address, uint64_t size, uint32_t pool, Handle handle) {
  Stream& stream = call.submitTo(handle);
  require(address != nullptr && !poolsOf(call).at(pool).imported);
  if (size == 0) {
    *address = 0;
  } else if (stream.capture) {
    if (!poolsOf(call).at(pool).isOnDevice()) refuse("in a graph, for host or managed memory");
    *address = captureAllocation(call, stream, size);
  } else {
    *address = poolsOf(call).allocate(call, pool, stream, size);
  }
  return CUDA_SUCCESS;
}

uint64_t& counter(Pool& pool, int32_t attribute) {
  require(attribute >= kReleaseThreshold && attribute <= kUsedHigh);
  uint64_t* counters[] = {&pool.releaseThreshold, &pool.reservedBytes, &pool.reservedHigh,
                          &pool.usedBytes, &pool.usedHigh};
  return *counters[attribute - kReleaseThreshold];
}

bool isPolicy(int32_t attribute) { return attribute >= kFirstPolicy && attribute <= kLastPolicy; }

}  // namespace

Result cuMemAllocAsync(uint64_t* address, uint64_t size, Handle stream) {
  Call call(Needs::kInit);
  return allocate(call, address, size, poolsOf(call).currentPool(call.session), stream);
}

Result cuMemAllocFromPoolAsync(uint64_t* address, uint64_t size, Handle pool, Handle stream) {
  Call call(Needs::kInit);
  return allocate(call, address, size, poolsOf(call).idOf(call, pool), stream);
}

Result cuMemFreeAsync(uint64_t address, Handle handle) {
  Call call(Needs::kInit);
  Session& session = call.session;
  Stream& stream = call.submitTo(handle);
  if (address == 0) return CUDA_SUCCESS;
  if (stream.capture) {
    captureFree(call, stream, address);
    return CUDA_SUCCESS;
  }
  if (freeGraphAllocation(call, address)) return CUDA_SUCCESS;
  Pinned* pinned = session.host.find(address);
  if (pinned != nullptr && pinned->pool != 0) {
    require(pinned->host == address && !std::exchange(pinned->freed, true));
    poolsOf(call).at(pinned->pool).free(StreamPoint::now(session, stream), address, pinned->size);
    return CUDA_SUCCESS;
  }
  if (pinned != nullptr && pinned->isManaged()) return CUDA_ERROR_NOT_SUPPORTED;
  DeviceRegion* found = session.device.find(address);
  if (found != nullptr && found->origin == Origin::kPooled && found->address == address) {
    DeviceRegion region = *found;
    session.device.remove(address, region.size);
    if (region.exported) session.part<Sharing>().withdraw(call, address);
    poolsOf(call).at(region.owner).free(StreamPoint::now(session, stream), address, region.size);
  } else if (auto free = retire(call, address)) {
    poolsOf(call).freeAfter(StreamPoint::now(session, stream), std::move(free));
  }
  return CUDA_SUCCESS;
}

Result cuMemPoolCreate(Handle* pool, const PoolProperties* properties) {
  Call call(Needs::kInit);
  require(pool != nullptr && properties != nullptr);
  PoolProperties kept = *properties;
  kept.location.id = homeOf(&kept.location, kept.type).id;
  require(kept.handleTypes == 0 ||
          (kept.type == kAllocationPinned && kept.location.type != Location::kHost));
  if ((properties->handleTypes & ~kHandleFileDescriptor) != 0) {
    refuse("for handles other than file descriptors");
  }
  require((kept.usage & ~kUsageDecompress) == 0);
  if (kept.usage != 0 && !(Pool::isOnDevice(kept) && canDecompress(call.session))) {
    refuse("for memory that this device cannot decompress into");
  }
  *pool = call.session.objects.handleOf(poolsOf(call).create(call.session, kept));
  return CUDA_SUCCESS;
}

Result cuMemPoolDestroy(Handle pool) {
  Call call(Needs::kInit);
  poolsOf(call).destroy(call, poolsOf(call).idOf(call, pool));
  return CUDA_SUCCESS;
}

Result cuMemPoolTrimTo(Handle pool, uint64_t keptBytes) {
  Call call(Needs::kInit);
  findPool(call, pool).trim(call, keptBytes);
  return CUDA_SUCCESS;
}

Result cuMemPoolGetAttribute(Handle handle, int32_t attribute, void* value) {
  Call call(Needs::kInit);
  Pool& pool = findPool(call, handle);
  require(value != nullptr);
  if (isPolicy(attribute)) {
    *static_cast<int32_t*>(value) = pool.reusePolicies[attribute - kFirstPolicy];
  } else {
    *static_cast<uint64_t*>(value) = counter(pool, attribute);
  }
  return CUDA_SUCCESS;
}

Result cuMemPoolSetAttribute(Handle handle, int32_t attribute, void* value) {
  Call call(Needs::kInit);
  Pool& pool = findPool(call, handle);
  require(value != nullptr);
  if (isPolicy(attribute)) {
    pool.reusePolicies[attribute - kFirstPolicy] = load<int32_t>(value) != 0 ? 1 : 0;
  } else if (attribute == kReleaseThreshold) {
    pool.releaseThreshold = load<uint64_t>(value);
  } else {
    // A high-water mark can only be reset, to what is there now.
    require((attribute == kReservedHigh || attribute == kUsedHigh) && load<uint64_t>(value) == 0);
    counter(pool, attribute) = counter(pool, attribute - 1);
  }
  return CUDA_SUCCESS;
}

// A pool's own location always has all access, so only the device's to pinned memory can change.
Result cuMemPoolSetAccess(Handle handle, const AccessDescription* descriptions, uint64_t count) {
  Call call(Needs::kInit);
  Pool& pool = findPool(call, handle);
  require(descriptions != nullptr || count == 0);
  MemoryAccess access = pool.deviceAccess;
  for (auto [type, id, flags] : std::span(descriptions, count)) {
    if (type != Location::kDevice) {
      require(Location{static_cast<Location::Type>(type), id}.isHost() && !pool.isOnDevice() &&
              flags == kAccessReadWrite);
      continue;
    }
    requireDevice(id);
    if (pool.isOnDevice() && flags != kAccessReadWrite) return CUDA_ERROR_INVALID_DEVICE;
    require(flags == kAccessNone || flags == kAccessRead || flags == kAccessReadWrite);
    access = static_cast<MemoryAccess>(flags);
  }
  pool.deviceAccess = access;
  return CUDA_SUCCESS;
}

Result cuMemPoolGetAccess(int32_t* flags, Handle handle, Location* location) {
  Call call(Needs::kInit);
  const Pool& pool = findPool(call, handle);
  require(flags != nullptr && location != nullptr && location->type != Location::kNone);
  require(location->type != Location::kDevice || location->id == 0);
  *flags = accessOf(pool, location->type == Location::kDevice);
  return CUDA_SUCCESS;
}

Result cuDeviceGetDefaultMemPool(Handle* pool, int32_t device) {
  Call call(Needs::kInit);
  require(pool != nullptr);
  requireDevice(device);
  *pool = call.session.objects.handleOf(poolsOf(call).defaultPool(call.session));
  return CUDA_SUCCESS;
}

Result cuDeviceGetMemPool(Handle* pool, int32_t device) {
  Call call(Needs::kInit);
  require(pool != nullptr && device == 0);
  *pool = call.session.objects.handleOf(poolsOf(call).currentPool(call.session));
  return CUDA_SUCCESS;
}

Result cuDeviceSetMemPool(int32_t device, Handle pool) {
  Call call(Needs::kInit);
  require(device == 0 && !findPool(call, pool).imported && findPool(call, pool).isOnDevice());
  poolsOf(call).makeCurrent(poolsOf(call).idOf(call, pool));
  return CUDA_SUCCESS;
}

Result cuMemGetDefaultMemPool(Handle* pool, Location* location, int32_t type) {
  Call call(Needs::kInit);
  require(pool != nullptr);
  Session& session = call.session;
  *pool = session.objects.handleOf(poolsOf(call).defaultPool(session, homeOf(location, type)));
  return CUDA_SUCCESS;
}

Result cuMemGetMemPool(Handle* pool, Location* location, int32_t type) {
  Call call(Needs::kInit);
  require(pool != nullptr);
  Session& session = call.session;
  *pool = session.objects.handleOf(poolsOf(call).currentPool(session, homeOf(location, type)));
  return CUDA_SUCCESS;
}

Result cuMemSetMemPool(Location* location, int32_t type, Handle handle) {
  Call call(Needs::kInit);
  const Pool& pool = findPool(call, handle);
  require(!pool.imported && Pools::Home::of(pool.properties) == homeOf(location, type));
  poolsOf(call).makeCurrent(poolsOf(call).idOf(call, handle));
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
