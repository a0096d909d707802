// Stream-ordered allocation.
#include "memory/pools.h"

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

void requireDeviceMemory(const Location* location, int32_t type) {
  constexpr int32_t kAllocationManaged = 2;
  require(location != nullptr && (type == kAllocationPinned || type == kAllocationManaged));
  if (type == kAllocationManaged) refuse("for pools of managed memory");
  require(location->type >= Location::kDevice && location->type <= Location::kHostNuma);
  if (location->type != Location::kDevice) refuse("for pools of host memory");
  require(location->id == 0);
}

Result allocate(Call& call, uint64_t* address, uint64_t size, uint32_t pool, Handle handle) {
  Stream& stream = call.submitTo(handle);
  require(address != nullptr && !poolsOf(call).at(pool).imported);
  if (size == 0) {
    *address = 0;
  } else if (stream.capture) {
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
  if (Pinned* pinned = session.host.find(address); pinned != nullptr && pinned->isManaged()) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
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
  requireDeviceMemory(&properties->location, properties->type);
  if ((properties->handleTypes & ~kHandleFileDescriptor) != 0) {
    refuse("for handles other than file descriptors");
  }
  if (properties->usage != 0) refuse("for memory that hardware decompresses into");
  *pool = call.session.objects.handleOf(poolsOf(call).create(call.session, *properties));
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

// There is one device, and a pool's own device always has all access.
Result cuMemPoolSetAccess(Handle pool, const AccessDescription* descriptions, uint64_t count) {
  Call call(Needs::kInit);
  findPool(call, pool);
  require(descriptions != nullptr || count == 0);
  for (const AccessDescription& description : std::span(descriptions, count)) {
    require(description.locationType == Location::kDevice);
    requireDevice(description.locationId);
    if (description.flags != kAccessReadWrite) return CUDA_ERROR_INVALID_DEVICE;
  }
  return CUDA_SUCCESS;
}

Result cuMemPoolGetAccess(int32_t* flags, Handle pool, Location* location) {
  Call call(Needs::kInit);
  findPool(call, pool);
  require(flags != nullptr && location != nullptr && location->type != Location::kNone);
  require(location->type != Location::kDevice || location->id == 0);
  *flags = location->type == Location::kDevice ? kAccessReadWrite : kAccessNone;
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
  require(device == 0 && !findPool(call, pool).imported);
  poolsOf(call).makeCurrent(poolsOf(call).idOf(call, pool));
  return CUDA_SUCCESS;
}

Result cuMemGetDefaultMemPool(Handle* pool, Location* location, int32_t type) {
  requireDeviceMemory(location, type);
  return cuDeviceGetDefaultMemPool(pool, location->id);
}

Result cuMemGetMemPool(Handle* pool, Location* location, int32_t type) {
  requireDeviceMemory(location, type);
  return cuDeviceGetMemPool(pool, location->id);
}

Result cuMemSetMemPool(Location* location, int32_t type, Handle pool) {
  requireDeviceMemory(location, type);
  return cuDeviceSetMemPool(location->id, pool);
}

}  // namespace yonder::api
