// Memory that the processes of a lease share. Their workers are on one node and pass each other the
// driver's descriptors. What the processes pass each other is a ticket, which says where to ask.
#pragma once

#include <array>

#include "session/call.h"

namespace yonder {

struct Ticket {
  enum class Subject : uint64_t {
    kNone,
    kAllocation = 0x31'7265'646e'6f59,
    kPooled,
    kPhysical,
    kPool
  };

  // The worker's reply to an export starts with these.
  static Ticket from(Subject subject, Reply& reply);
  // Fails unless the bytes are a ticket for that subject.
  static Ticket read(Subject subject, const void* bytes);

  Subject subject;
  uint64_t port;
  std::array<uint64_t, 2> key;
  // The size of all that is exported, and where the allocation lies in it.
  uint64_t span, offset, size;
  uint64_t unused;
};
static_assert(sizeof(Ticket) == sizeof(IpcHandle));

// Says why an import failed, and fails.
void checkImport(Result result);

// Under the session's lock.
class Sharing {
 public:
  // The same ticket each time, valid until the allocation is freed.
  Ticket exportAllocation(Call& call, Ticket::Subject subject, uint64_t address);
  void withdraw(Call& call, uint64_t address);
  bool isOwn(const Ticket& ticket) const;

  // Opening a ticket again gives the same address, and needs another close.
  uint64_t open(Call& call, const Ticket& ticket, uint32_t pool);
  // Returns what unmaps it, if this was the last close.
  std::function<void(Call&)> close(Session& session, uint64_t address);
  void closeAll(Call& call, uint32_t context);

  // A descriptor that holds the ticket, which is valid while any process has a copy of it.
  int toDescriptor(Call& call, const Ticket& ticket);
  static Ticket fromDescriptor(Ticket::Subject subject, int descriptor);
  // Withdraws the tickets whose descriptors have all been closed.
  void reapDescriptors(Call& call);

 private:
  struct Import {
    Ticket ticket;
    int opens;
  };

  std::map<uint64_t, Ticket> exports_;
  std::map<uint64_t, Import> imports_;
  std::map<int, Ticket> descriptors_;
};

}  // namespace yonder
