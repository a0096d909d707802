#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace yonder {

using Md2Digest = std::array<uint8_t, 16>;

// RFC 1319. It is broken as a hash, and no library that the client may depend on still has it.
Md2Digest md2(std::vector<uint8_t> message);

// RFC 2104, for a key of one block.
Md2Digest hmacMd2(const Md2Digest& key, const std::vector<uint8_t>& message);

}  // namespace yonder
