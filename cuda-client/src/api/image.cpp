#include "api/image.h"

#include <elf.h>

#include <algorithm>
#include <bit>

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

std::array<uint64_t, 2> contentHash(Bytes bytes) {
  constexpr uint64_t kFirst = 0x87c37b91114253d5;
  constexpr uint64_t kSecond = 0x4cf5ad432745937f;
  auto scrambleLow = [](uint64_t word) { return std::rotl(word * kFirst, 31) * kSecond; };
  auto scrambleHigh = [](uint64_t word) { return std::rotl(word * kSecond, 33) * kFirst; };
  auto avalanche = [](uint64_t word) {
    word = (word ^ word >> 33) * 0xff51afd7ed558ccd;
    word = (word ^ word >> 33) * 0xc4ceb9fe1a85ec53;
    return word ^ word >> 33;
  };
  uint64_t low = 0;
  uint64_t high = 0;
  size_t offset = 0;
  for (; offset + 16 <= bytes.size; offset += 16) {
    low ^= scrambleLow(load<uint64_t>(bytes.data, offset));
    low = (std::rotl(low, 27) + high) * 5 + 0x52dce729;
    high ^= scrambleHigh(load<uint64_t>(bytes.data, offset + 8));
    high = (std::rotl(high, 31) + low) * 5 + 0x38495ab5;
  }
  uint64_t rest[2] = {};
  std::memcpy(rest, static_cast<const char*>(bytes.data) + offset, bytes.size - offset);
  low ^= scrambleLow(rest[0]) ^ bytes.size;
  high ^= scrambleHigh(rest[1]) ^ bytes.size;
  low += high;
  high = avalanche(high + low);
  low = avalanche(low) + high;
  return {low, high + low};
}

}  // namespace yonder
