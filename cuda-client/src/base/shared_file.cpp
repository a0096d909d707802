#include "base/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace yonder {

SharedFile::~SharedFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool SharedFile::isSealedAt(uint64_t size) const {
  if (descriptor_ < 0) return false;
  int seals = fcntl(descriptor_, F_GET_SEALS);
  struct stat status{};
  return seals > 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(descriptor_, &status) == 0 &&
         std::cmp_equal(status.st_size, size);
}

char* SharedFile::map(char* address, uint64_t offset, uint64_t size) const {
  int flags = address == nullptr ? MAP_SHARED : MAP_SHARED | MAP_FIXED;
  void* got =
      mmap(address, size, PROT_READ | PROT_WRITE, flags, descriptor_, static_cast<off_t>(offset));
  return got == MAP_FAILED ? nullptr : static_cast<char*>(got);
}

}  // namespace yonder
