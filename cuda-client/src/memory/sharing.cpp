#include "memory/sharing.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/messages.h"

namespace yonder {

Ticket Ticket::from(Subject subject, Reply& reply) {
  Ticket ticket{};
  ticket.subject = subject;
  ticket.port = reply.next();
  for (uint64_t& half : ticket.key) half = reply.next();
  return ticket;
}

Ticket Ticket::read(Subject subject, const void* bytes) {
  auto ticket = load<Ticket>(bytes);
  require(ticket.subject == subject && ticket.span <= AddressRange::kDeviceBytes &&
          ticket.offset <= ticket.span && ticket.size <= ticket.span - ticket.offset);
  return ticket;
}

void checkImport(Result result) {
  if (result == CUDA_ERROR_INVALID_HANDLE) {
    say("shared memory cannot be opened: the process that exported it has freed it, has ended, or "
        "has its GPU on another node");
  }
  check(result);
}

Ticket Sharing::exportAllocation(Call& call, Ticket::Subject subject, uint64_t address) {
  DeviceMemory& device = call.session.device;
  DeviceRegion region = *device.find(address);
  if (!region.exported) {
    Reply reply = call.await(frames::yoExportRange{region.address, region.size});
    Ticket ticket = Ticket::from(subject, reply);
    ticket.offset = region.address - reply.next();
    ticket.span = reply.next();
    ticket.size = region.size;
    DeviceRegion* live = device.find(address);
    bool isFirst = live != nullptr && live->bufferId == region.bufferId &&
                   exports_.try_emplace(region.address, ticket).second;
    if (!isFirst) call.append(frames::yoWithdraw{ticket.key[0], ticket.key[1]});
    require(live != nullptr && live->bufferId == region.bufferId);
    live->exported = true;
  }
  return exports_.at(region.address);
}

void Sharing::withdraw(Call& call, uint64_t address) {
  if (auto entry = exports_.extract(address)) {
    call.append(frames::yoWithdraw{entry.mapped().key[0], entry.mapped().key[1]});
  }
}

bool Sharing::isOwn(const Ticket& ticket) const {
  return std::ranges::any_of(exports_,
                             [&](const auto& entry) { return entry.second.key == ticket.key; });
}

uint64_t Sharing::open(Call& call, const Ticket& ticket, uint32_t pool) {
  for (auto& [address, import] : imports_) {
    if (import.ticket.key != ticket.key) continue;
    import.opens++;
    return address;
  }
  DeviceMemory& device = call.session.device;
  require(ticket.size > 0);
  uint64_t start = device.reserve(ticket.span, 0, 0);
  if (start == 0) fail(CUDA_ERROR_OUT_OF_MEMORY);
  Result result = call.tryAwait(frames::yoImportRange{start, ticket.span, ticket.port,
                                                      ticket.key[0], ticket.key[1]})
                      .result;
  if (result != CUDA_SUCCESS) device.unreserve(start, ticket.span);
  checkImport(result);
  uint64_t address = start + ticket.offset;
  device.add({address, ticket.size, DeviceRegion::Origin::kImported, call.session.newId(), pool,
              thisThread.context});
  imports_[address] = {ticket, 1};
  return address;
}

std::function<void(Call&)> Sharing::close(Session& session, uint64_t address) {
  auto entry = imports_.find(address);
  require(entry != imports_.end());
  if (--entry->second.opens > 0) return nullptr;
  Ticket ticket = entry->second.ticket;
  imports_.erase(entry);
  session.device.remove(address, ticket.size);
  return [start = address - ticket.offset, span = ticket.span](Call& later) {
    later.append(frames::cuMemUnmap{start, span});
    later.session.device.unreserve(start, span);
  };
}

void Sharing::closeAll(Call& call, uint32_t context) {
  for (auto entry = imports_.begin(); entry != imports_.end();) {
    auto& [address, import] = *entry++;
    if (call.session.device.find(address)->context != context) continue;
    import.opens = 1;
    close(call.session, address)(call);
  }
}

// The ticket waits unread in a socket. The other end, which stays here, sees the last close.
int Sharing::toDescriptor(Call& call, const Ticket& ticket) {
  reapDescriptors(call);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    call.append(frames::yoWithdraw{ticket.key[0], ticket.key[1]});
    fail(CUDA_ERROR_OPERATING_SYSTEM);
  }
  descriptors_[ends[0]] = ticket;
  if (send(ends[0], &ticket, sizeof ticket, MSG_NOSIGNAL) != sizeof ticket) {
    ::close(ends[1]);
    fail(CUDA_ERROR_OPERATING_SYSTEM);
  }
  return ends[1];
}

Ticket Sharing::fromDescriptor(Ticket::Subject subject, int descriptor) {
  IpcHandle handle{};
  require(recv(descriptor, &handle, sizeof handle, MSG_PEEK | MSG_DONTWAIT) == sizeof handle);
  return Ticket::read(subject, &handle);
}

void Sharing::reapDescriptors(Call& call) {
  std::erase_if(descriptors_, [&](const auto& entry) {
    pollfd end{entry.first, 0, 0};
    if (poll(&end, 1, 0) <= 0 || (end.revents & POLLHUP) == 0) return false;
    ::close(entry.first);
    call.append(frames::yoWithdraw{entry.second.key[0], entry.second.key[1]});
    return true;
  });
}

}  // namespace yonder
