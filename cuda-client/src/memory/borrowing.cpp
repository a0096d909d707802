#include "memory/borrowing.h"

#include "memory/pinning.h"
#include "session/waits.h"

namespace yonder {
namespace {

struct Loan {
  bool holds(uint64_t address, uint64_t size) const {
    return address >= pinned->host && address + size <= pinned->host + pinned->size;
  }

  bool overlaps(uint64_t address, uint64_t size) const {
    return address < pinned->host + pinned->size && pinned->host < address + size;
  }

  Pinned* pinned;
  bool written;
  // When a graph was last launched, at the time of its last use in a node.
  uint64_t usedAfter;
};

struct Loans {
  std::vector<Loan> all;
  bool overlap = false;
};

}  // namespace

Pinned& borrow(Call& call, uint64_t address, uint64_t size, bool written) {
  auto& loans = call.session.part<Loans>();
  uint64_t now = call.session.graphLaunchedAt;
  // The newest, so that the nodes of one graph agree.
  auto holder = std::find_if(loans.all.rbegin(), loans.all.rend(),
                             [&](const Loan& loan) { return loan.holds(address, size); });
  Loan* reused = holder == loans.all.rend() ? nullptr : &*holder;
  for (const Loan& loan : loans.all) {
    if (&loan == reused || !loan.overlaps(address, size) || !(written || loan.written)) continue;
    if (loan.usedAfter == now) {
      refuse(
          "for a graph's copies of pageable memory that overlap only in part: use pinned memory");
    }
    loans.overlap = true;
  }
  if (reused != nullptr) {
    reused->written |= written;
    reused->usedAfter = now;
    return *reused->pinned;
  }
  Pinned& pinned = pinExisting(call, Pinned::Origin::kBorrowed, address, size);
  loans.all.push_back({&pinned, written, now});
  return pinned;
}

void awaitOverlappingLoans(Call& call) {
  Session& session = call.session;
  if (session.part<Loans>().overlap && session.captures.empty()) awaitContext(call);
}

void returnUnusedLoans(Call& call) {
  Session& session = call.session;
  auto& loans = session.part<Loans>();
  if (loans.all.empty() || !session.objects.idsOf(Kind::kGraph).empty() ||
      !session.objects.idsOf(Kind::kExec).empty()) {
    return;
  }
  // A launch may still be running, and its bytes must still arrive.
  for (const Loan& loan : std::exchange(loans, {}).all) {
    session.deferredFrees.emplace_back(
        [pinned = loan.pinned](Call& later) { unpin(later, *pinned); });
  }
}

}  // namespace yonder
