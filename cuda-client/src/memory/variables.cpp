#include "memory/variables.h"

#include <sys/mman.h>

#include <set>

namespace yonder {
namespace {

// The driver places variables in blocks of this size. Those that were mapped for them stay so.
class Blocks {
 public:
  bool claim(uint64_t address, uint64_t size) {
    for (uint64_t block = address & -kBytes; block < address + size; block += kBytes) {
      if (claimed_.contains(block)) continue;
      void* got = mmap(pointerTo(block), kBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (got != pointerTo(block)) {
        if (got != MAP_FAILED) munmap(got, kBytes);
        return false;
      }
      claimed_.insert(block);
    }
    return true;
  }

 private:
  static constexpr uint64_t kBytes = 64 << 10;

  std::set<uint64_t> claimed_;
};

}  // namespace

uint64_t shareVariable(Call& call, uint32_t owner, uint64_t address, uint64_t size) {
  HostMemory& host = call.session.host;
  for (const auto& [name, known] : host.all()) {
    if (known.origin == Pinned::Origin::kVariable && known.device == address) return known.host;
  }
  // A checkpoint may keep an unloaded module for a graph's sake, so these are never used again.
  uint64_t extent = roundUp(address % kPageBytes + size, kPageBytes);
  uint64_t start = host.takeAddresses(extent);
  bool inPlace = call.session.part<Blocks>().claim(address, size);
  if (start == 0 || !(inPlace || commitPages(start, extent))) fail(CUDA_ERROR_OUT_OF_MEMORY);

  Pinned variable;
  variable.origin = Pinned::Origin::kVariable;
  variable.address = start + address % kPageBytes;
  variable.host = inPlace ? address : variable.address;
  variable.device = address;
  variable.size = size;
  variable.bufferId = call.session.newId();
  variable.owner = owner;
  variable.mapped = true;
  uint64_t name = variable.address;
  uint64_t given = variable.host;
  std::memset(pointerTo(given), 0, size);
  host.exposeUnwritten(host.add(std::move(variable)));
  // Its present value comes as a patch, before the reply.
  call.await(frames::yoShareVariable{owner, name, address, size});
  return given;
}

void shareIfManaged(Call& call, uint32_t owner, uint64_t address, uint64_t size) {
  if (size == 0 || call.ask(owner, frames::yoIsManaged{address, size}).next() == 0) return;
  if (shareVariable(call, owner, address, size) != address) {
    refuse("for a __managed__ variable whose address is taken in this process");
  }
}

void forgetVariablesOf(Call& call, uint32_t owner) {
  HostMemory& host = call.session.host;
  for (auto entry = host.all().begin(); entry != host.all().end();) {
    Pinned& pinned = (entry++)->second;
    if (pinned.origin != Pinned::Origin::kVariable || pinned.owner != owner) continue;
    // The worker drops the mirror with the module.
    host.drop(pinned);
  }
}

}  // namespace yonder
