#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/handshake.h"

namespace yonder {

// What the node read of the lease's GPU at one moment.
class Sample {
 public:
  struct Process {
    uint32_t pid;
    uint64_t memoryBytes;
    std::string program;
  };

  // A recent one, so that a burst of calls asks the gateway once. While the gateway or the node is
  // away, as in a failover, it is the last that came. Throws NvmlFailure if none ever has.
  static std::shared_ptr<const Sample> current();

  explicit Sample(Message answer) : answer_(std::move(answer)) {}

  // By the keys of docs/nvml.md. The second throws "not supported" for one that the card lacks.
  std::optional<uint64_t> find(const std::string& key) const;
  uint64_t reading(const std::string& key) const;

  std::vector<Process> processes() const;

 private:
  Message answer_;
};

}  // namespace yonder
