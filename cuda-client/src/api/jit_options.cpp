#include "api/jit_options.h"

#include <algorithm>
#include <cstdio>

#include "session/failure.h"

namespace yonder {
namespace {

// A log's size, and a list's count, is the option after it. The symbols' two lists share a count.
enum : uint64_t {
  kInfoLog = 3,
  kErrorLog = 5,
  kSymbolNames = 17,
  kSymbolAddresses = 18,
  kKernelNames = 25,
  kVariableNames = 27,
  kListBytes = UINT64_MAX
};

bool isList(uint64_t option) {
  return option == kSymbolNames || option == kSymbolAddresses || option == kKernelNames ||
         option == kVariableNames;
}

}  // namespace

JitOptions::JitOptions(uint32_t count, const int32_t* options, void** values)
    : count_(count), values_(values) {
  require(count == 0 || (options != nullptr && values != nullptr));
  for (uint32_t index = 0; index < count; index++) {
    require(options[index] >= 0);
    pairs_.push_back({static_cast<uint64_t>(options[index]), addressOf(values[index])});
  }
  for (uint32_t index = 0; index < count; index++) {
    if (isList(pairs_[index].option)) addList(pairs_[index]);
  }
  require(bytes().size <= kChunkBytes);
}

void JitOptions::addList(Pair list) {
  uint32_t count = numberOf(std::max<uint64_t>(list.option, kSymbolAddresses) + 1);
  require(count == 0 || list.value != 0);
  for (uint32_t index = 0; index < count; index++) {
    const auto* item = load<const char*>(pointerTo(list.value), index * sizeof(void*));
    if (list.option == kSymbolAddresses) {
      pairs_.push_back({kListBytes, addressOf(item)});
      continue;
    }
    require(item != nullptr);
    std::string name = item;
    name.resize(roundUp(name.size() + 1, 8));
    for (size_t offset = 0; offset < name.size(); offset += 8) {
      pairs_.push_back({kListBytes, load<uint64_t>(name.data(), offset)});
    }
  }
}

uint32_t JitOptions::numberOf(uint64_t option) const {
  auto pair = std::ranges::find(pairs_, option, &Pair::option);
  return pair == pairs_.end() ? 0 : pair->value;
}

void JitOptions::takeResults(Reply& reply) const {
  for (size_t index = 0; index < count_ && reply.hasNext(); index++) {
    auto [option, given] = pairs_[index];
    if (option == kInfoLog || option == kErrorLog) {
      std::string_view text = reply.nextString();
      if (given == 0) continue;
      std::snprintf(pointerTo(given), numberOf(option + 1), "%.*s", static_cast<int>(text.size()),
                    text.data());
    } else if (uint64_t value = reply.next(); value != given && !isList(option)) {
      values_[index] = pointerTo(value);
    }
  }
}

}  // namespace yonder
