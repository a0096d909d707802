#include "memory/place.h"

#include "memory/borrowing.h"
#include "memory/exposure.h"

namespace yonder {

void requireOpenMappings(Session& session, uint64_t address, uint64_t size) {
  require(session.device.holds(address, size, kAccessNone));
  for (uint64_t next = address; next < address + size;) {
    const Pinned* pinned = session.host.find(next);
    if (pinned == nullptr) refuse("for a range that the host can access only in part");
    next = pinned->host + pinned->size;
  }
}

uint64_t addressForWork(Call& call, const Stream* stream, uint64_t address, uint64_t size) {
  Place place = Place::of(call.session, address, size);
  require(!place.isPageable());
  return addressForCopy(call, stream, place, size, true);
}

uint64_t addressForCopy(Call& call, const Stream* stream, const Place& place, uint64_t size,
                        bool written) {
  if (place.isDevice) return place.address;
  Pinned& pinned = place.isPageable() ? borrow(call, place.host, size, written) : *place.pinned;
  uint64_t end = pinned.host + pinned.size;
  share(call, stream, pinned, place.host, std::min(size, end - place.host));
  // The range may go on into the next mappings.
  while (end < place.host + size) {
    Pinned* next = call.session.host.find(end);
    require(next != nullptr);
    share(call, stream, *next, end, std::min(next->size, place.host + size - end));
    end += next->size;
  }
  return pinned.device + (place.host - pinned.host);
}

}  // namespace yonder
