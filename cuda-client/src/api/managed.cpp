// Managed memory. It is host memory that is always exposed, so where it is attached, advised to be
// or prefetched to changes no result. Those calls are checked, and remembered for the queries.
#include "driver_api.h"
#include "memory/pinning.h"
#include "memory/variables.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

enum Attachment : uint32_t { kGlobal = 1, kHost = 2, kSingle = 4 };

enum Advice : int32_t {
  kSetReadMostly = 1,
  kUnsetReadMostly,
  kSetPreferred,
  kUnsetPreferred,
  kSetAccessedBy,
  kUnsetAccessedBy
};

enum RangeAttribute : int32_t {
  kReadMostly = 1,
  kPreferred,
  kAccessedBy,
  kPrefetchedTo,
  kPreferredType,
  kPreferredId,
  kPrefetchedToType,
  kPrefetchedToId
};

constexpr int32_t kCpu = -1;
constexpr int32_t kNoDevice = -2;

Pinned& managedAt(Session& session, uint64_t address, uint64_t size) {
  Pinned* pinned = session.host.find(address);
  require(pinned != nullptr && pinned->isManaged() && !pinned->freed);
  require(size > 0 && size <= pinned->size - pinned->offsetOf(address));
  return *pinned;
}

std::span<PageAdvice> pagesOf(Session& session, uint64_t address, uint64_t size) {
  Pinned& pinned = managedAt(session, address, size);
  uint64_t lead = pinned.address % kPageBytes;
  uint64_t start = lead + pinned.offsetOf(address);
  pinned.advice.resize(roundUp(lead + pinned.size, kPageBytes) / kPageBytes);
  return {pinned.advice.data() + start / kPageBytes,
          pinned.advice.data() + roundUp(start + size, kPageBytes) / kPageBytes};
}

Location checked(Location location) {
  require(location.type >= Location::kDevice && location.type <= Location::kHostNumaCurrent);
  if (location.type == Location::kDevice) requireDevice(location.id);
  if (location.type == Location::kHost) return {Location::kHost, kCpu};
  if (location.type == Location::kHostNumaCurrent) return {Location::kHostNuma, 0};
  require(location.id >= 0);
  return location;
}

Location locationOf(int32_t device) {
  return {device == kCpu ? Location::kHost : Location::kDevice, device};
}

Result advise(uint64_t address, uint64_t size, int32_t advice, Location location) {
  Call call(Needs::kContext);
  require(advice >= kSetReadMostly && advice <= kUnsetAccessedBy);
  std::span<PageAdvice> pages = pagesOf(call.session, address, size);
  if (advice == kSetPreferred || advice >= kSetAccessedBy) location = checked(location);
  require(advice < kSetAccessedBy || location.type <= Location::kHost);
  for (PageAdvice& page : pages) {
    if (advice <= kUnsetReadMostly) {
      page.readMostly = advice == kSetReadMostly;
    } else if (advice <= kUnsetPreferred) {
      page.preferred = advice == kSetPreferred ? location : Location{};
    } else {
      (location.type == Location::kDevice ? page.accessedByDevice : page.accessedByHost) =
          advice == kSetAccessedBy;
    }
  }
  return CUDA_SUCCESS;
}

void prefetch(Session& session, uint64_t address, uint64_t size, Location location) {
  std::span<PageAdvice> pages = pagesOf(session, address, size);
  location = checked(location);
  for (PageAdvice& page : pages) page.prefetchedTo = location;
}

// A discarded range's contents are undefined, so they may as well stay. It has no locations.
Result hintAtBatch(const uint64_t* addresses, const uint64_t* sizes, uint64_t count,
                   std::span<const Location> locations, const uint64_t* starts, uint64_t flags,
                   Handle stream) {
  Call call(Needs::kInit);
  require(addresses != nullptr && sizes != nullptr && count > 0 && flags == 0);
  require(!call.submitTo(stream).isLegacy() && locations.size() <= count);

  for (uint64_t index = 0; index < count; index++) {
    managedAt(call.session, addresses[index], sizes[index]);
  }
  for (uint64_t run = 0; starts != nullptr && run < locations.size(); run++) {
    uint64_t end = run + 1 < locations.size() ? starts[run + 1] : count;
    require(starts[0] == 0 && starts[run] < end && end <= count);
    for (uint64_t index = starts[run]; index < end; index++) {
      prefetch(call.session, addresses[index], sizes[index], locations[run]);
    }
  }
  return CUDA_SUCCESS;
}

// What all the pages agree on, or else nothing.
template <class Value>
Value commonTo(std::span<const PageAdvice> pages, Value PageAdvice::* field) {
  Value first = pages.front().*field;
  return std::ranges::all_of(pages, [&](const PageAdvice& page) { return page.*field == first; })
             ? first
             : Value{};
}

void describeRange(std::span<const PageAdvice> pages, int32_t attribute, void* data,
                   uint64_t size) {
  require(data != nullptr && attribute >= kReadMostly && attribute <= kPrefetchedToId);
  require(attribute == kAccessedBy ? size > 0 && size % 4 == 0 : size == 4);
  std::span values(static_cast<int32_t*>(data), size / 4);
  if (attribute == kAccessedBy) {
    std::ranges::fill(values, kNoDevice);
    size_t used = 0;
    if (commonTo(pages, &PageAdvice::accessedByDevice)) values[used++] = 0;
    if (commonTo(pages, &PageAdvice::accessedByHost) && used < values.size()) values[used] = kCpu;
    return;
  }
  bool preferred =
      attribute == kPreferred || attribute == kPreferredType || attribute == kPreferredId;
  Location location =
      commonTo(pages, preferred ? &PageAdvice::preferred : &PageAdvice::prefetchedTo);
  if (attribute == kReadMostly) {
    values[0] = commonTo(pages, &PageAdvice::readMostly) ? 1 : 0;
  } else if (attribute == kPreferredType || attribute == kPrefetchedToType) {
    values[0] = location.type;
  } else if (location.type == Location::kNone) {
    values[0] = kNoDevice;
  } else {
    bool asDevice = attribute == kPreferred || attribute == kPrefetchedTo;
    values[0] = asDevice && location.type != Location::kDevice ? kCpu : location.id;
  }
}

}  // namespace

Result cuMemAllocManaged(uint64_t* address, uint64_t size, uint32_t flags) {
  Call call(Needs::kContext);
  require(address != nullptr && size > 0 && (flags == kGlobal || flags == kHost));
  checkCaptureAllowsUnsafeCall(call.session);
  runDeferredFrees(call);
  Pinned& pinned = pinNew(call, Pinned::Origin::kManaged, size);
  exposeNew(call, pinned);
  *address = pinned.host;
  return CUDA_SUCCESS;
}

Result cuLibraryGetManaged(uint64_t* address, uint64_t* size, Handle library, const char* name) {
  Call call(Needs::kInit);
  require(name != nullptr && (address != nullptr || size != nullptr));
  uint32_t id = call.find(library, Kind::kLibrary).id;
  Reply reply = call.ask(id, frames::cuLibraryGetManaged{id, Bytes::ofCString(name)});
  DeviceRegion global{reply.next(), reply.next(), DeviceRegion::Origin::kGlobal, 0, id};
  if (call.session.device.find(global.address) == nullptr) call.session.device.add(global);
  give(address, shareVariable(call, id, global.address, global.size));
  give(size, global.size);
  return CUDA_SUCCESS;
}

Result cuStreamAttachMemAsync(Handle handle, uint64_t address, uint64_t size, uint32_t flags) {
  Call call(Needs::kInit);
  Stream& stream = call.submitTo(handle);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const Pinned& pinned = managedAt(call.session, address, 1);
  require(address == pinned.host && (size == 0 || size == pinned.size));
  require(flags == kGlobal || flags == kHost || (flags == kSingle && !stream.isLegacy()));
  return CUDA_SUCCESS;
}

Result cuMemAdvise(uint64_t address, uint64_t size, int32_t advice, int32_t device) {
  return advise(address, size, advice, locationOf(device));
}

Result cuMemAdvise_v2(uint64_t address, uint64_t size, int32_t advice, uint64_t location) {
  return advise(address, size, advice, Location::unpack(location));
}

Result cuMemPrefetchAsync(uint64_t address, uint64_t size, int32_t device, Handle stream) {
  Call call(Needs::kInit);
  call.submitTo(stream);
  prefetch(call.session, address, size, locationOf(device));
  return CUDA_SUCCESS;
}

Result cuMemPrefetchAsync_v2(uint64_t address, uint64_t size, uint64_t location, uint32_t flags,
                             Handle stream) {
  Call call(Needs::kInit);
  call.submitTo(stream);
  require(flags == 0);
  prefetch(call.session, address, size, Location::unpack(location));
  return CUDA_SUCCESS;
}

Result cuMemPrefetchBatchAsync(uint64_t* addresses, uint64_t* sizes, uint64_t count,
                               Location* locations, uint64_t* starts, uint64_t locationCount,
                               uint64_t flags, Handle stream) {
  require(locations != nullptr && starts != nullptr && locationCount > 0);
  return hintAtBatch(addresses, sizes, count, {locations, locationCount}, starts, flags, stream);
}

Result cuMemDiscardBatchAsync(uint64_t* addresses, uint64_t* sizes, uint64_t count, uint64_t flags,
                              Handle stream) {
  return hintAtBatch(addresses, sizes, count, {}, nullptr, flags, stream);
}

Result cuMemRangeGetAttribute(void* data, uint64_t dataSize, int32_t attribute, uint64_t address,
                              uint64_t size) {
  return cuMemRangeGetAttributes(&data, &dataSize, &attribute, 1, address, size);
}

Result cuMemRangeGetAttributes(void** data, uint64_t* dataSizes, int32_t* attributes,
                               uint64_t count, uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  require(data != nullptr && dataSizes != nullptr && attributes != nullptr && count > 0);
  std::span<PageAdvice> pages = pagesOf(call.session, address, size);
  for (uint64_t index = 0; index < count; index++) {
    describeRange(pages, attributes[index], data[index], dataSizes[index]);
  }
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
