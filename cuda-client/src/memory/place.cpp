#include "memory/place.h"

#include "memory/borrowing.h"
#include "memory/exposure.h"

namespace yonder {

uint64_t addressForWork(Call& call, const Stream* stream, uint64_t address, uint64_t size) {
  Place place = Place::of(call.session, address, size);
  require(!place.isPageable());
  return addressForCopy(call, stream, place, size, true);
}

uint64_t addressForCopy(Call& call, const Stream* stream, const Place& place, uint64_t size,
                        bool written) {
  if (place.isDevice) return place.address;
  Pinned& pinned = place.isPageable() ? borrow(call, place.host, size, written) : *place.pinned;
  share(call, stream, pinned, place.host, size);
  return pinned.device + (place.host - pinned.host);
}

}  // namespace yonder
