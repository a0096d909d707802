#pragma once

#include <cstdint>
#include <utility>

namespace yonder {

// Memory that another process has passed to this one, as a descriptor. Mappings outlive it.
class SharedFile {
 public:
  SharedFile() = default;
  explicit SharedFile(int descriptor) : descriptor_(descriptor) {}
  SharedFile(SharedFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  SharedFile& operator=(SharedFile&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~SharedFile();

  // Whether it has this size for good. If the other process could shrink it, an access could fault.
  bool isSealedAt(uint64_t size) const;

  // Maps a part in place of what is at the address, or anywhere if that is null. Null if it fails.
  char* map(char* address, uint64_t offset, uint64_t size) const;

 private:
  int descriptor_ = -1;
};

}  // namespace yonder
