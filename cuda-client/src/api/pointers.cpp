// What a pointer points to. The client chose every address, so it never has to ask.
#include "driver_api.h"
#include "session/call.h"

namespace yonder::api {
namespace {

enum Attribute : int32_t {
  kContext = 1,
  kMemoryType = 2,
  kDevicePointer = 3,
  kHostPointer = 4,
  kSyncMemops = 6,
  kBufferId = 7,
  kIsManaged = 8,
  kDeviceOrdinal = 9,
  kIsLegacyIpcCapable = 10,
  kRangeStart = 11,
  kRangeSize = 12,
  kMapped = 13,
  kAllowedHandleTypes = 14,
  kIsRdmaCapable = 15,
  kAccessFlags = 16,
  kPool = 17,
  kLastAttribute = 21,
};

struct Pointer {
  bool isKnown() const { return memoryType != 0; }

  uint64_t address = 0;
  uint32_t memoryType = 0;
  uint64_t bufferId = 0;
  std::pair<uint64_t, uint64_t> range{};
  Handle context = nullptr;
};

Pointer classify(Session& session, uint64_t address) {
  Handle context = session.objects.contextHandle();
  if (DeviceRegion* region = session.device.find(address)) {
    return {address, kMemoryDevice, region->bufferId, session.device.rangeOf(*region),
            region->origin == DeviceRegion::Origin::kMapped ? nullptr : context};
  }
  if (Pinned* pinned = session.host.find(address); pinned != nullptr && !pinned->freed) {
    return {address, kMemoryHost, pinned->bufferId, {pinned->address, pinned->size}, context};
  }
  return {address};
}

template <class Value>
void store(void* target, Value value) {
  require(target != nullptr);
  std::memcpy(target, static_cast<const void*>(&value), sizeof(Value));
}

// For memory that CUDA does not know, these are the defaults that cuPointerGetAttributes gives.
void describe(const Pointer& pointer, int32_t attribute, void* value) {
  constexpr int32_t kNoDevice = -2;
  constexpr uint32_t kReadWrite = 3;
  bool known = pointer.isKnown();
  switch (attribute) {
    case kContext:
      return store(value, pointer.context);
    case kMemoryType:
      return store(value, pointer.memoryType);
    case kDevicePointer:
      return store<uint64_t>(value, known ? pointer.address : 0);
    case kHostPointer:
      return store<uint64_t>(value, pointer.memoryType != kMemoryDevice ? pointer.address : 0);
    case kBufferId:
      return store(value, pointer.bufferId);
    case kDeviceOrdinal:
      return store<int32_t>(value, known ? 0 : kNoDevice);
    case kRangeStart:
      return store(value, pointer.range.first);
    case kRangeSize:
      return store(value, pointer.range.second);
    case kMapped:
      return store<uint32_t>(value, known ? 1 : 0);
    case kAccessFlags:
      return store<uint32_t>(value, known ? kReadWrite : 0);
    case kSyncMemops:
    case kIsManaged:
    case kIsLegacyIpcCapable:
    case kIsRdmaCapable:
      return store<uint32_t>(value, 0);
    case kAllowedHandleTypes:
    case kPool:
      return store<uint64_t>(value, 0);
    default:
      require(attribute > 0 && attribute <= kLastAttribute);
      refuse("for pointer attribute " + std::to_string(attribute));
  }
}

}  // namespace

Result cuPointerGetAttribute(void* value, int32_t attribute, uint64_t address) {
  Call call(Needs::kInit);
  Pointer pointer = classify(call.session, address);
  if (!pointer.isKnown() || (attribute == kHostPointer && pointer.memoryType == kMemoryDevice)) {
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
  for (uint32_t index = 0; index < count; index++)
    describe(pointer, attributes[index], values[index]);
  return CUDA_SUCCESS;
}

Result cuMemGetAddressRange_v2(uint64_t* base, uint64_t* size, uint64_t address) {
  Call call(Needs::kContext);
  Pointer pointer = classify(call.session, address);
  if (!pointer.isKnown()) return CUDA_ERROR_NOT_FOUND;
  DeviceRegion* region = call.session.device.find(address);
  give(base, region != nullptr ? region->address : pointer.range.first);
  give(size, region != nullptr ? region->size : pointer.range.second);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
