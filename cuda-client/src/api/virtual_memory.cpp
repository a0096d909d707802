// The virtual memory API.
#include <bit>

#include "driver_api.h"
#include "memory/host_mappings.h"
#include "memory/physical.h"
#include "memory/pools.h"
#include "memory/sharing.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;

DeviceRegion& mappingAt(Session& session, uint64_t address) {
  DeviceRegion* region = session.device.find(address);
  require(region != nullptr && region->origin == Origin::kMapped);
  return *region;
}

void describe(Call& call, Handle handle, const AllocationProperties& properties, uint64_t size) {
  auto& physical = call.find(handle, Kind::kPhysical).state<Physical>();
  physical.properties = properties;
  physical.size = size;
  physical.blockId = call.session.newId();
}

// The memory is the node's, so the program's NUMA node means nothing for it. It is never exported.
AllocationProperties forNode(AllocationProperties properties) {
  const Location& location = properties.location;
  require(location.type != Location::kHostNumaCurrent);
  if (!location.isHost()) return properties;
  require(location.type == Location::kHost ? properties.handleTypes == 0 : location.id >= 0);
  properties.location = {Location::kHostNuma, 0};
  properties.handleTypes = 0;
  return properties;
}

// A copy, since the lock is let go while they are changed.
std::vector<DeviceRegion> mappingsOf(Session& session, uint64_t address, uint64_t size) {
  require(session.device.isReserved(address, size));
  auto regions = session.device.within(address, size);
  require(std::ranges::all_of(
      regions, [](const DeviceRegion& region) { return region.origin == Origin::kMapped; }));
  return {regions.begin(), regions.end()};
}

bool coverExactly(const std::vector<DeviceRegion>& mappings, uint64_t size) {
  uint64_t covered = 0;
  for (const DeviceRegion& mapping : mappings) covered += mapping.size;
  return size > 0 && covered == size &&
         mappings.back().address + mappings.back().size - mappings.front().address == size;
}

void setDeviceAccess(Call& call, uint64_t address, uint64_t size, MemoryAccess access) {
  AccessDescription description{Location::kDevice, 0, access};
  call.await(frames::yoSetAccess{address, size, Bytes::of(description)});
}

// Copies are the device's work, so on the node it has all access wherever the host has any.
void setHostAccess(Call& call, const DeviceRegion& mapping, MemoryAccess access) {
  if (access == kAccessNone) {
    closeToHost(call, mapping);
    setDeviceAccess(call, mapping.address, mapping.size, mapping.access);
  } else {
    setDeviceAccess(call, mapping.address, mapping.size, kAccessReadWrite);
    openToHost(call, mapping, access);
  }
}

void requireDescriptorType(int32_t type) {
  require(std::has_single_bit(static_cast<uint32_t>(type)));
  if (type != kHandleFileDescriptor) refuse("for handles other than file descriptors");
}

}  // namespace

Result cuMemAddressReserve(uint64_t* address, uint64_t size, uint64_t alignment, uint64_t hint,
                           uint64_t flags) {
  Call call(Needs::kInit);
  require(address != nullptr && flags == 0 && size > 0 && size % DeviceMemory::kGranuleBytes == 0);
  require(alignment == 0 || std::has_single_bit(alignment));
  *address = call.session.device.reserve(size, alignment, hint);
  return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

Result cuMemAddressFree(uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  require(call.session.device.unreserve(address, size));
  return CUDA_SUCCESS;
}

Result cuMemCreate(Handle* handle, uint64_t size, const void* given, uint64_t flags) {
  Call call(Needs::kInit);
  require(handle != nullptr && given != nullptr);
  auto properties = load<AllocationProperties>(given);
  AllocationProperties sent = forNode(properties);
  // Programs try for a fabric handle, and take this quiet answer to mean that there is no fabric.
  if ((properties.handleTypes & ~kHandleFileDescriptor) != 0) return CUDA_ERROR_NOT_SUPPORTED;
  runDeferredFrees(call);
  call.session.part<Sharing>().reapDescriptors(call);
  frames::cuMemCreate frame{0, size, Bytes::of(sent), flags};
  try {
    *handle = call.createAwaited(frame, frame.handle, Kind::kPhysical, 0);
  } catch (const Failure& failure) {
    if (failure.result != CUDA_ERROR_OUT_OF_MEMORY || !call.session.part<Pools>().reclaim(call))
      throw;
    *handle = call.createAwaited(frame, frame.handle, Kind::kPhysical, 0);
  }
  describe(call, *handle, properties, size);
  return CUDA_SUCCESS;
}

Result cuMemRelease(Handle handle) {
  Call call(Needs::kInit);
  Object& object = findPhysical(call, handle);
  object.state<Physical>().references--;
  releaseIfUnused(call, object);
  return CUDA_SUCCESS;
}

Result cuMemRetainAllocationHandle(Handle* handle, void* address) {
  Call call(Needs::kInit);
  require(handle != nullptr);
  uint32_t id = mappingAt(call.session, addressOf(address)).owner;
  call.session.objects.at(id).state<Physical>().references++;
  *handle = call.session.objects.handleOf(id);
  return CUDA_SUCCESS;
}

Result cuMemGetAllocationPropertiesFromHandle(void* properties, Handle handle) {
  Call call(Needs::kInit);
  require(properties != nullptr);
  Object& object = findPhysical(call, handle);
  if (const auto& given = object.state<Physical>().properties; given.location.isHost()) {
    std::memcpy(properties, &given, sizeof given);
    return CUDA_SUCCESS;
  }
  uint32_t id = object.id;
  readStructure(call.ask(id, frames::cuMemGetAllocationPropertiesFromHandle{id}), 0, properties,
                sizeof(AllocationProperties));
  return CUDA_SUCCESS;
}

Result cuMemMap(uint64_t address, uint64_t size, uint64_t offset, Handle handle, uint64_t flags) {
  Call call(Needs::kInit);
  require(call.session.device.isReserved(address, size));
  Object& object = findPhysical(call, handle);
  if (object.state<Physical>().openToHost) {
    refuse("for a second mapping of memory that the host can access");
  }
  object.state<Physical>().mappings++;
  Result result = call.tryAwait(frames::cuMemMap{address, size, offset, object.id, flags}).result;
  if (result != CUDA_SUCCESS) {
    dropMapping(call, object.id);
    return result;
  }
  call.session.device.add(
      {address, size, Origin::kMapped, call.session.newId(), object.id, 0, kAccessNone});
  return CUDA_SUCCESS;
}

Result cuMemUnmap(uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  std::vector<DeviceRegion> mappings = mappingsOf(call.session, address, size);
  if (call.session.host.findElsewhere(address, size) != nullptr) {
    require(coverExactly(mappings, size) && mappings.front().address == address);
    for (const DeviceRegion& mapping : mappings) closeToHost(call, mapping);
  }
  call.await(frames::cuMemUnmap{address, size});
  mappings = mappingsOf(call.session, address, size);
  call.session.device.remove(address, size);
  for (const DeviceRegion& mapping : mappings) dropMapping(call, mapping.owner);
  return CUDA_SUCCESS;
}

Result cuMemSetAccess(uint64_t address, uint64_t size, const AccessDescription* descriptions,
                      uint64_t count) {
  constexpr uint64_t kMaxLocations = 1024;
  Call call(Needs::kInit);
  Session& session = call.session;
  require(descriptions != nullptr && count > 0 && count <= kMaxLocations);
  std::vector<DeviceRegion> mappings = mappingsOf(session, address, size);
  std::vector<AccessDescription> forDevice;
  std::optional<MemoryAccess> forHost;
  for (const AccessDescription& description : std::span(descriptions, count)) {
    auto [type, id, flags] = description;
    if (!Location{static_cast<Location::Type>(type), id}.isHost()) {
      forDevice.push_back(description);
      continue;
    }
    require(flags == kAccessNone || flags == kAccessRead || flags == kAccessReadWrite);
    require(coverExactly(mappings, size) && mappings.front().address == address);
    for (const DeviceRegion& mapping : mappings) {
      require(session.objects.at(mapping.owner).state<Physical>().properties.location.isHost());
    }
    forHost = static_cast<MemoryAccess>(flags);
  }
  if (!forDevice.empty()) {
    call.await(frames::yoSetAccess{address, size, Bytes::ofAll(forDevice)});
    for (DeviceRegion& region : session.device.within(address, size)) {
      region.access = static_cast<MemoryAccess>(forDevice.back().flags);
    }
  }
  for (const DeviceRegion& mapping : mappingsOf(session, address, size)) {
    MemoryAccess now = hostAccessAt(session, mapping.address);
    if (forHost || now != kAccessNone) setHostAccess(call, mapping, forHost.value_or(now));
  }
  return CUDA_SUCCESS;
}

Result cuMemGetAccess(uint64_t* flags, const Location* location, uint64_t address) {
  Call call(Needs::kInit);
  require(flags != nullptr && location != nullptr && location->type != Location::kNone);
  bool onDevice = location->type == Location::kDevice;
  if (onDevice) requireDevice(location->id);
  MemoryAccess access = mappingAt(call.session, address).access;
  *flags = onDevice ? access : hostAccessAt(call.session, address);
  return CUDA_SUCCESS;
}

Result cuMemExportToShareableHandle(void* descriptor, Handle handle, int32_t type, uint64_t flags) {
  Call call(Needs::kInit);
  require(descriptor != nullptr && flags == 0);
  requireDescriptorType(type);
  Object& object = findPhysical(call, handle);
  require((object.state<Physical>().properties.handleTypes & type) != 0);
  if (object.state<Physical>().properties.location.isHost()) refuse("for memory on the host");
  uint64_t size = object.state<Physical>().size;
  Reply reply = call.await(frames::yoExportPhysical{object.id});
  Ticket ticket = Ticket::from(Ticket::Subject::kPhysical, reply);
  ticket.span = ticket.size = size;
  *static_cast<int*>(descriptor) = call.session.part<Sharing>().toDescriptor(call, ticket);
  return CUDA_SUCCESS;
}

Result cuMemImportFromShareableHandle(Handle* handle, void* descriptor, int32_t type) {
  Call call(Needs::kInit);
  require(handle != nullptr);
  requireDescriptorType(type);
  Ticket ticket =
      Sharing::fromDescriptor(Ticket::Subject::kPhysical, static_cast<int>(addressOf(descriptor)));
  frames::yoImportPhysical frame{0, ticket.port, ticket.key[0], ticket.key[1]};
  try {
    *handle = call.createAwaited(frame, frame.handle, Kind::kPhysical, 0);
  } catch (const Failure& failure) {
    checkImport(failure.result);
  }
  describe(call, *handle, {kAllocationPinned, type, {Location::kDevice, 0}, nullptr, 0, 0, 0, {}},
           ticket.size);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
