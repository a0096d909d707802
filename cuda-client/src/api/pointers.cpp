// What a pointer points to. The client chose every address, so it never has to ask.
#include "api/decompression.h"
#include "driver_api.h"
#include "memory/physical.h"
#include "memory/pools.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;
using Range = std::pair<uint64_t, uint64_t>;

enum Attribute : int32_t {
  kContext = 1,
  kMemoryType,
  kDevicePointer,
  kHostPointer,
  kPeerTokens,
  kSyncMemops,
  kBufferId,
  kIsManaged,
  kDeviceOrdinal,
  kIsLegacyIpcCapable,
  kRangeStart,
  kRangeSize,
  kMapped,
  kAllowedHandleTypes,
  kIsRdmaCapable,
  kAccessFlags,
  kPool,
  kMappingSize,
  kMappingBase,
  kBlockId,
  kIsDecompressCapable,
};

// For memory that CUDA does not know, these are the defaults that cuPointerGetAttributes gives.
struct Pointer {
  bool isKnown() const { return memoryType != 0; }

  uint32_t memoryType = 0;
  uint64_t device = 0;
  uint64_t host = 0;
  Handle context = nullptr;
  Handle pool = nullptr;
  uint64_t bufferId = 0;
  uint64_t blockId = 0;
  uint64_t handleTypes = 0;
  Range allocation{}, range{}, mapping{};
  MemoryAccess access = kAccessNone;
  bool isManaged = false;
  bool isIpcCapable = false;
  bool isDecompressCapable = false;
  bool* syncMemops = nullptr;
};

Pointer classify(Session& session, Pinned& pinned, uint64_t address) {
  uint64_t offset = pinned.offsetOf(address);
  uint64_t start = address - offset;
  Pointer pointer;
  pointer.isManaged = pinned.isManaged();
  pointer.memoryType = pointer.isManaged ? kMemoryDevice : kMemoryHost;
  pointer.device = pinned.device + offset;
  pointer.host = pinned.host + offset;
  if (pinned.pool != 0) {
    pointer.pool = session.objects.handleOf(pinned.pool);
  } else if (pinned.origin != Pinned::Origin::kVariable) {
    pointer.context = session.objects.contextHandle(pinned.owner);
  }
  pointer.bufferId = pointer.blockId = pinned.bufferId;
  pointer.allocation = pointer.range = {start, pinned.size};
  pointer.mapping = {start & -kPageBytes, roundUp(start % kPageBytes + pinned.size, kPageBytes)};
  pointer.access = pinned.isReadOnly() ? kAccessRead : kAccessReadWrite;
  pointer.syncMemops = &pinned.syncMemops;
  return pointer;
}

Pointer classify(Session& session, DeviceRegion& region, uint64_t address) {
  Pointer pointer;
  pointer.memoryType = kMemoryDevice;
  pointer.device = region.access == kAccessNone ? 0 : address;
  pointer.bufferId = region.bufferId;
  pointer.allocation = {region.address, region.size};
  pointer.range = session.device.rangeOf(region);
  pointer.mapping = DeviceMemory::granulesOf(region);
  pointer.blockId = pointer.mapping.first / DeviceMemory::kGranuleBytes;
  pointer.access = region.access;
  pointer.isIpcCapable = region.origin == Origin::kAllocated;
  pointer.isDecompressCapable = canDecompress(session) && region.origin != Origin::kGlobal;
  pointer.syncMemops = &region.syncMemops;
  if (region.origin == Origin::kMapped) {
    const auto& physical = session.objects.at(region.owner).state<Physical>();
    pointer.handleTypes = physical.properties.handleTypes;
    pointer.blockId = physical.blockId;
    pointer.isDecompressCapable = (physical.properties.usage & kUsageDecompress) != 0;
    if (physical.properties.location.isHost()) pointer.memoryType = kMemoryHost;
    if (physical.openToHost) pointer.host = address;
  } else if (region.origin == Origin::kPooled) {
    pointer.pool = session.objects.handleOf(region.owner);
    pointer.handleTypes = session.part<Pools>().at(region.owner).properties.handleTypes;
  } else if (region.origin == Origin::kImported && region.owner != 0) {
    pointer.pool = session.objects.handleOf(region.owner);
  } else {
    pointer.context = session.objects.contextHandle(
        region.origin == Origin::kAllocated ? region.context : thisThread.context);
  }
  return pointer;
}

Pointer classify(Session& session, uint64_t address) {
  Pinned* pinned = session.host.find(address);
  if (pinned != nullptr && !pinned->freed && pinned->origin != Pinned::Origin::kPhysical) {
    return classify(session, *pinned, address);
  }
  if (DeviceRegion* region = session.device.find(address))
    return classify(session, *region, address);
  Pointer unknown;
  unknown.host = address;
  return unknown;
}

template <class Value>
void store(void* target, Value value) {
  require(target != nullptr);
  std::memcpy(target, static_cast<const void*>(&value), sizeof(Value));
}

void storeFlag(void* target, bool value) { store<uint32_t>(target, value ? 1 : 0); }

void describe(const Pointer& pointer, int32_t attribute, void* value) {
  constexpr int32_t kNoDevice = -2;
  switch (attribute) {
    case kContext:
      return store(value, pointer.context);
    case kMemoryType:
      return store(value, pointer.memoryType);
    case kDevicePointer:
      return store(value, pointer.device);
    case kHostPointer:
      return store(value, pointer.host);
    case kPeerTokens:
      refuse("for the tokens of GPUDirect RDMA, since the GPU is in another machine");
    case kSyncMemops:
      return storeFlag(value, pointer.isManaged || (pointer.isKnown() && *pointer.syncMemops));
    case kBufferId:
      return store(value, pointer.bufferId);
    case kIsManaged:
      return storeFlag(value, pointer.isManaged);
    case kDeviceOrdinal:
      return store<int32_t>(value, pointer.isKnown() ? 0 : kNoDevice);
    case kIsLegacyIpcCapable:
      return storeFlag(value, pointer.isIpcCapable);
    case kRangeStart:
      return store(value, pointer.range.first);
    case kRangeSize:
      return store(value, pointer.range.second);
    case kMapped:
      return storeFlag(value, pointer.isKnown());
    case kAllowedHandleTypes:
      return store(value, pointer.handleTypes);
    case kIsRdmaCapable:
      return storeFlag(value, false);
    case kIsDecompressCapable:
      return storeFlag(value, pointer.isDecompressCapable);
    case kAccessFlags:
      return store(value, pointer.access);
    case kPool:
      return store(value, pointer.pool);
    case kMappingSize:
      return store(value, pointer.mapping.second);
    case kMappingBase:
      return store(value, pointer.mapping.first);
    case kBlockId:
      return store(value, pointer.blockId);
    default:
      fail(CUDA_ERROR_INVALID_VALUE);
  }
}

}  // namespace

Result cuPointerGetAttribute(void* value, int32_t attribute, uint64_t address) {
  Call call(Needs::kInit);
  Pointer pointer = classify(call.session, address);
  if (!pointer.isKnown() || (attribute == kHostPointer && pointer.host == 0) ||
      (attribute == kDevicePointer && pointer.device == 0)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  describe(pointer, attribute, value);
  return CUDA_SUCCESS;
}

Result cuPointerGetAttributes(uint32_t count, int32_t* attributes, void** values,
                              uint64_t address) {
  Call call(Needs::kInit);
  require(attributes != nullptr && values != nullptr);
  Pointer pointer = classify(call.session, address);
  for (uint32_t index = 0; index < count; index++) {
    describe(pointer, attributes[index], values[index]);
  }
  return CUDA_SUCCESS;
}

Result cuPointerSetAttribute(const void* value, int32_t attribute, uint64_t address) {
  Call call(Needs::kInit);
  Pointer pointer = classify(call.session, address);
  require(value != nullptr && attribute == kSyncMemops && pointer.isKnown());
  *pointer.syncMemops = load<uint32_t>(value) != 0;
  return CUDA_SUCCESS;
}

Result cuMemGetAddressRange_v2(uint64_t* base, uint64_t* size, uint64_t address) {
  Call call(Needs::kContext);
  Pointer pointer = classify(call.session, address);
  if (pointer.device == 0) return CUDA_ERROR_NOT_FOUND;
  give(base, pointer.allocation.first);
  give(size, pointer.allocation.second);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
