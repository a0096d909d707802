// Memory that graphs allocate and free. The client chooses its addresses, like all others, and it
// stays backed for as long as a graph or the program has it. So its nodes are empty to the driver.
#pragma once

#include "api/graph_state.h"

namespace yonder {

struct GraphAllocation {
  struct Block;

  // An allocation that comes after another's free node may have the same block.
  std::shared_ptr<Block> block;
  AllocationNodeParameters parameters;
  std::vector<AccessDescription> access;
  bool freedByItsGraph = false;
  bool freedByAnother = false;
};

// cuMemAllocAsync and cuMemFreeAsync, on a stream that is being captured.
uint64_t captureAllocation(Call& call, Stream& stream, uint64_t size);
void captureFree(Call& call, Stream& stream, uint64_t address);

// A free outside any graph. False if no graph allocated the address.
bool freeGraphAllocation(Call& call, uint64_t address);

// Adds a node that allocates or frees. `addEmpty` adds the driver's, and gives its id.
void addMemoryNode(Call& call, uint32_t graph, std::span<const uint32_t> dependencies,
                   NodeParameters& parameters, const std::function<uint32_t()>& addEmpty);

// Fails if a launch would allocate what is not free, or free what is not allocated.
void checkMemoryNodes(Session& session, const ExecState& exec);
void runMemoryNodes(Session& session, const ExecState& exec);

}  // namespace yonder
