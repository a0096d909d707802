#pragma once

#include <vector>

#include "link/wire.h"

namespace yonder {

// The JIT options of a load or a link, as JitOptions.java reads them. Logs are written to the
// worker's buffers, and copied back from its reply.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(uint32_t count, const int32_t* options, void** values);

  Bytes bytes() const { return Bytes::ofAll(pairs_); }

  // Takes its part of a reply, which a call that failed may have too.
  void takeResults(Reply& reply) const;

 private:
  struct Pair {
    uint64_t option;
    uint64_t value;
  };

  void addList(Pair list);
  uint32_t numberOf(uint64_t option) const;

  uint32_t count_ = 0;
  void** values_ = nullptr;
  std::vector<Pair> pairs_;
};

}  // namespace yonder
