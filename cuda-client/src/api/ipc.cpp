// Allocations, pools and events that the processes of a lease share.
#include "driver_api.h"
#include "memory/pools.h"
#include "memory/sharing.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

using Origin = DeviceRegion::Origin;
using Subject = Ticket::Subject;

void requireDescriptor(int32_t type, uint64_t flags) {
  require(type == kHandleFileDescriptor && flags == 0);
}

bool isShareable(const Pool& pool) {
  return !pool.imported && (pool.properties.handleTypes & kHandleFileDescriptor) != 0;
}

}  // namespace

Result cuIpcGetMemHandle(IpcHandle* handle, uint64_t address) {
  Call call(Needs::kContext);
  DeviceRegion* region = call.session.device.find(address);
  require(handle != nullptr && region != nullptr && region->origin == Origin::kAllocated);
  Ticket ticket =
      call.session.part<Sharing>().exportAllocation(call, Subject::kAllocation, address);
  *handle = load<IpcHandle>(&ticket);
  return CUDA_SUCCESS;
}

Result cuIpcOpenMemHandle_v2(uint64_t* address, IpcHandle handle, uint32_t flags) {
  constexpr uint32_t kLazyPeerAccess = 1;
  Call call(Needs::kContext);
  require(address != nullptr && flags <= kLazyPeerAccess);
  Ticket ticket = Ticket::read(Subject::kAllocation, &handle);
  auto& sharing = call.session.part<Sharing>();
  if (sharing.isOwn(ticket)) return CUDA_ERROR_INVALID_CONTEXT;
  *address = sharing.open(call, ticket, 0);
  return CUDA_SUCCESS;
}

Result cuIpcCloseMemHandle(uint64_t address) {
  Call call(Needs::kContext);
  DeviceRegion* region = call.session.device.find(address);
  require(region != nullptr && region->owner == 0);
  if (auto unmap = call.session.part<Sharing>().close(call.session, address)) {
    freeWhenIdle(call, std::move(unmap));
  }
  return CUDA_SUCCESS;
}

Result cuIpcGetEventHandle(IpcHandle* handle, Handle event) {
  Call call(Needs::kInit);
  require(handle != nullptr);
  readStructure(call.await(frames::yoExportEvent{call.findEvent(event).id}), 0, handle,
                sizeof *handle);
  return CUDA_SUCCESS;
}

Result cuIpcOpenEventHandle(Handle* event, IpcHandle handle) {
  constexpr uint32_t kInterprocessWithoutTiming = 6;
  Call call(Needs::kContext);
  require(event != nullptr);
  frames::yoImportEvent frame{0, Bytes::of(handle)};
  *event = call.createAwaited(frame, frame.event, Kind::kEvent, 0);
  call.findEvent(*event).flags = kInterprocessWithoutTiming;
  call.findEvent(*event).recordedByGraph = true;
  return CUDA_SUCCESS;
}

// Each pointer has a ticket of its own, so the pool's needs to say nothing more.
Result cuMemPoolExportToShareableHandle(void* descriptor, Handle handle, int32_t type,
                                        uint64_t flags) {
  Call call(Needs::kInit);
  auto& pools = call.session.part<Pools>();
  requireDescriptor(type, flags);
  require(descriptor != nullptr && isShareable(pools.at(pools.idOf(call, handle))));
  if (!pools.at(pools.idOf(call, handle)).isOnDevice()) refuse("for a pool of host memory");
  Ticket ticket{};
  ticket.subject = Subject::kPool;
  *static_cast<int*>(descriptor) = call.session.part<Sharing>().toDescriptor(call, ticket);
  return CUDA_SUCCESS;
}

Result cuMemPoolImportFromShareableHandle(Handle* pool, void* descriptor, int32_t type,
                                          uint64_t flags) {
  Call call(Needs::kInit);
  require(pool != nullptr);
  requireDescriptor(type, flags);
  Sharing::fromDescriptor(Subject::kPool, static_cast<int>(addressOf(descriptor)));
  auto& pools = call.session.part<Pools>();
  uint32_t id = pools.create(call.session,
                             {kAllocationPinned, type, {Location::kDevice, 0}, nullptr, 0, 0, {}});
  pools.at(id).imported = true;
  *pool = call.session.objects.handleOf(id);
  return CUDA_SUCCESS;
}

Result cuMemPoolExportPointer(IpcHandle* data, uint64_t address) {
  Call call(Needs::kInit);
  DeviceRegion* region = call.session.device.find(address);
  require(data != nullptr && region != nullptr && region->origin == Origin::kPooled);
  require(isShareable(call.session.part<Pools>().at(region->owner)));
  Ticket ticket = call.session.part<Sharing>().exportAllocation(call, Subject::kPooled, address);
  *data = load<IpcHandle>(&ticket);
  return CUDA_SUCCESS;
}

Result cuMemPoolImportPointer(uint64_t* address, Handle pool, IpcHandle* data) {
  Call call(Needs::kInit);
  auto& pools = call.session.part<Pools>();
  uint32_t id = pools.idOf(call, pool);
  require(address != nullptr && data != nullptr && pools.at(id).imported);
  *address = call.session.part<Sharing>().open(call, Ticket::read(Subject::kPooled, data), id);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
