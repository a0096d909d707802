#include "api/image.h"

#include <elf.h>

#include <cstddef>

#include "harness.h"

namespace yonder {
namespace {

struct FatBinary {
  uint32_t magic = 0xba55ed50;
  uint16_t version = 1;
  uint16_t headerBytes = 16;
  uint64_t bodyBytes;
};

struct Wrapper {
  uint32_t magic = 0x466243b1;
  uint32_t version;
  const void* code;
  const void* const* prelinked;
};

// Only the headers are read, so the contents that they describe need not exist.
struct Elf {
  Elf() {
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_phoff = offsetof(Elf, segment);
    header.e_phnum = 1;
    header.e_phentsize = sizeof segment;
    header.e_shoff = offsetof(Elf, sections);
    header.e_shnum = 2;
    header.e_shentsize = sizeof sections[0];
  }

  Elf64_Ehdr header{};
  Elf64_Phdr segment{};
  Elf64_Shdr sections[2]{};
};

size_t sizeOfBare(const void* code) {
  Image image = Image::at(code);
  EXPECT(image.wrapperVersion == 0 && image.parts.size() == 1 && image.parts[0].data == code);
  return image.parts[0].size;
}

TEST(textIncludesItsNul) {
  EXPECT(sizeOfBare(".version 7.0") == 13);
  EXPECT(sizeOfBare("") == 1);
}

TEST(aFatBinaryIsItsHeaderAndBody) {
  FatBinary binary{.bodyBytes = uint64_t{1} << 33};
  EXPECT(sizeOfBare(&binary) == 16 + binary.bodyBytes);
}

TEST(anElfFileEndsWithWhateverComesLast) {
  Elf elf;
  EXPECT(sizeOfBare(&elf) == sizeof elf);
  elf.sections[1].sh_offset = 1000;
  elf.sections[1].sh_size = 24;
  EXPECT(sizeOfBare(&elf) == 1024);
  elf.segment.p_offset = 2000;
  elf.segment.p_filesz = 48;
  elf.segment.p_memsz = 9999;
  EXPECT(sizeOfBare(&elf) == 2048);
}

TEST(aSectionWithNoBitsTakesNoRoom) {
  Elf elf;
  elf.sections[1].sh_type = SHT_NOBITS;
  elf.sections[1].sh_size = 1 << 20;
  EXPECT(sizeOfBare(&elf) == sizeof elf);
}

TEST(theFirstSectionMayHoldTheCountOfSections) {
  Elf elf;
  elf.header.e_shnum = 0;
  elf.sections[0].sh_size = 2;
  elf.sections[1].sh_offset = 4000;
  elf.sections[1].sh_size = 96;
  EXPECT(sizeOfBare(&elf) == 4096);
}

TEST(onlyASecondVersionWrapperHasPrelinkedParts) {
  FatBinary code{.bodyBytes = 100};
  FatBinary linked{.bodyBytes = 200};
  const void* prelinked[] = {&linked, nullptr};
  Wrapper wrapper{.version = 1, .code = &code, .prelinked = prelinked};
  Image first = Image::at(&wrapper);
  EXPECT(first.wrapperVersion == 1 && first.parts.size() == 1);
  EXPECT(first.parts[0].data == &code && first.parts[0].size == 116);

  wrapper.version = 2;
  Image second = Image::at(&wrapper);
  EXPECT(second.wrapperVersion == 2 && second.parts.size() == 2);
  EXPECT(second.parts[1].data == &linked && second.parts[1].size == 216);
}

TEST(theContentHashIsMurmurHash3) {
  std::string text = "The quick brown fox jumps over the lazy dog";
  auto [low, high] = contentHash(Bytes::ofAll(text));
  EXPECT(low == 0xe34bbc7bbc071b6c && high == 0x7a433ca9c49a9347);
}

}  // namespace
}  // namespace yonder
