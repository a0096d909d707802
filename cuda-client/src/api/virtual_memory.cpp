// The virtual memory API.
#include <bit>

#include "driver_api.h"
#include "memory/physical.h"
#include "memory/pools.h"
#include "memory/sharing.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;

Object& findPhysical(Call& call, Handle handle) {
  Object& object = call.find(handle, Kind::kPhysical);
  require(object.state<Physical>().references > 0);
  return object;
}

void releaseIfUnused(Call& call, Object& object) {
  const auto& physical = object.state<Physical>();
  if (physical.references > 0 || physical.mappings > 0) return;
  call.append(frames::cuMemRelease{object.id});
  call.forget(object.id);
  call.session.part<Sharing>().reapDescriptors(call);
}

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
  if (properties.location.type > Location::kDevice) refuse("for memory on the host");
  // Programs try for a fabric handle, and take this quiet answer to mean that there is no fabric.
  if ((properties.handleTypes & ~kHandleFileDescriptor) != 0) return CUDA_ERROR_NOT_SUPPORTED;
  runDeferredFrees(call);
  call.session.part<Sharing>().reapDescriptors(call);
  frames::cuMemCreate frame{0, size, Bytes::of(properties), flags};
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
  uint32_t id = findPhysical(call, handle).id;
  readStructure(call.ask(id, frames::cuMemGetAllocationPropertiesFromHandle{id}), 0, properties,
                sizeof(AllocationProperties));
  return CUDA_SUCCESS;
}

Result cuMemMap(uint64_t address, uint64_t size, uint64_t offset, Handle handle, uint64_t flags) {
  Call call(Needs::kInit);
  require(call.session.device.isReserved(address, size));
  Object& object = findPhysical(call, handle);
  object.state<Physical>().mappings++;
  Result result = call.tryAwait(frames::cuMemMap{address, size, offset, object.id, flags}).result;
  if (result != CUDA_SUCCESS) {
    object.state<Physical>().mappings--;
    releaseIfUnused(call, object);
    return result;
  }
  call.session.device.add(
      {address, size, Origin::kMapped, call.session.newId(), object.id, 0, kAccessNone});
  return CUDA_SUCCESS;
}

Result cuMemUnmap(uint64_t address, uint64_t size) {
  Call call(Needs::kInit);
  DeviceMemory& device = call.session.device;
  require(device.isReserved(address, size));
  require(std::ranges::all_of(device.within(address, size), [](const DeviceRegion& region) {
    return region.origin == Origin::kMapped;
  }));
  call.await(frames::cuMemUnmap{address, size});
  std::vector<uint32_t> owners;
  for (const DeviceRegion& region : device.within(address, size)) owners.push_back(region.owner);
  device.remove(address, size);
  for (uint32_t owner : owners) {
    Object& object = call.session.objects.at(owner);
    object.state<Physical>().mappings--;
    releaseIfUnused(call, object);
  }
  return CUDA_SUCCESS;
}

Result cuMemSetAccess(uint64_t address, uint64_t size, const AccessDescription* descriptions,
                      uint64_t count) {
  constexpr uint64_t kMaxLocations = 1024;
  Call call(Needs::kInit);
  require(descriptions != nullptr && count > 0 && count <= kMaxLocations);
  require(call.session.device.isReserved(address, size));
  for (const AccessDescription& description : std::span(descriptions, count)) {
    if (description.locationType > Location::kDevice) refuse("for access from the host");
  }
  call.await(frames::yoSetAccess{address, size, {descriptions, count * sizeof *descriptions}});
  for (DeviceRegion& region : call.session.device.within(address, size)) {
    region.access = static_cast<MemoryAccess>(descriptions[count - 1].flags);
  }
  return CUDA_SUCCESS;
}

Result cuMemGetAccess(uint64_t* flags, const Location* location, uint64_t address) {
  Call call(Needs::kInit);
  require(flags != nullptr && location != nullptr && location->type != Location::kNone);
  bool onDevice = location->type == Location::kDevice;
  if (onDevice) requireDevice(location->id);
  MemoryAccess access = mappingAt(call.session, address).access;
  *flags = onDevice ? access : kAccessNone;
  return CUDA_SUCCESS;
}

Result cuMemExportToShareableHandle(void* descriptor, Handle handle, int32_t type, uint64_t flags) {
  Call call(Needs::kInit);
  require(descriptor != nullptr && flags == 0);
  requireDescriptorType(type);
  Object& object = findPhysical(call, handle);
  require((object.state<Physical>().properties.handleTypes & type) != 0);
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
