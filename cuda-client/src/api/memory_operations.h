#pragma once

#include "api/graph_state.h"

namespace yonder {

// Checks a batch, shares the host memory that it uses, and gives it as a frame carries it. A null
// stream stands for a graph's node.
std::vector<MemoryOperation> describeOperations(Call& call, const Stream* stream,
                                                const MemoryOperation* operations, uint32_t count);

// A graph now has these operations.
void noteAwaitedWords(Session& session, Holdings& holdings,
                      std::span<const MemoryOperation> operations);

// Sends the host's changes to the words that one launch of a graph may wait for. It is made before
// the launch, and does nothing for a graph with no such words.
class LaunchWatch {
 public:
  LaunchWatch(Session& session, const Holdings& holdings) {
    if (!holdings.awaitedWords.empty()) start(session, holdings);
  }

  // After the launch.
  void keepUntilItEnds(Call& call, Stream& stream) {
    if (watches_) handOver(call, stream);
  }

 private:
  struct Watches {
    ~Watches();

    std::vector<uint64_t> numbers;
  };

  void start(Session& session, const Holdings& holdings);
  void handOver(Call& call, Stream& stream);

  std::unique_ptr<Watches> watches_;
};

}  // namespace yonder
