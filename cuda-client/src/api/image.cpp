#include "api/image.h"

#include <elf.h>

#include <algorithm>

namespace yonder {
namespace {

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* code;
  const void* const* prelinked;
};

// Compares a byte at a time, so that it never reads past the end of a short text.
bool startsWith(const void* pointer, const char* magic) {
  return std::strncmp(static_cast<const char*>(pointer), magic, 4) == 0;
}

size_t elfSize(const void* file) {
  auto header = load<Elf64_Ehdr>(file);
  size_t sections = header.e_shnum;
  if (sections == 0 && header.e_shoff != 0)
    sections = load<Elf64_Shdr>(file, header.e_shoff).sh_size;
  size_t end = std::max({sizeof header, header.e_shoff + sections * header.e_shentsize,
                         header.e_phoff + size_t{header.e_phnum} * header.e_phentsize});
  for (size_t index = 0; index < sections; index++) {
    auto section = load<Elf64_Shdr>(file, header.e_shoff + index * header.e_shentsize);
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  for (size_t index = 0; index < header.e_phnum; index++) {
    auto segment = load<Elf64_Phdr>(file, header.e_phoff + index * header.e_phentsize);
    end = std::max(end, segment.p_offset + segment.p_filesz);
  }
  return end;
}

Bytes measure(const void* code) {
  if (startsWith(code, "\x50\xed\x55\xba")) {
    return {code, load<uint16_t>(code, 6) + load<uint64_t>(code, 8)};
  }
  if (startsWith(code, ELFMAG)) return {code, elfSize(code)};
  return Bytes::ofCString(static_cast<const char*>(code));
}

}  // namespace

Image Image::at(const void* pointer) {
  if (!startsWith(pointer, "\xb1\x43\x62\x46")) return {0, {measure(pointer)}};
  auto wrapper = load<Wrapper>(pointer);
  Image image{wrapper.version, {measure(wrapper.code)}};
  if (wrapper.version == 2 && wrapper.prelinked != nullptr) {
    for (const void* const* part = wrapper.prelinked; *part != nullptr; part++) {
      image.parts.push_back(measure(*part));
    }
  }
  return image;
}

}  // namespace yonder
