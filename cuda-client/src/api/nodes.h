#pragma once

#include <vector>

#include "session/call.h"

namespace yonder {

enum class Listing : uint32_t {
  kAll,
  kRoots,
  kCaptureDependencies,
  kEdges,
  kDependencies,
  kDependents,
  kInClone
};

struct NodeList {
  std::vector<Handle> nodes;
  std::vector<EdgeData> edges;
};

// Nodes that capture made get their handles here, when the program first sees them. The listing is
// about a stream or, from kDependencies on, a node. An edge is listed as its two ends.
NodeList listNodes(Call& call, uint32_t graph, Listing listing, uint32_t about);

std::vector<uint32_t> nodeIds(Call& call, const Handle* nodes, uint64_t count);

inline Bytes edgeBytes(const EdgeData* edges, uint64_t count) {
  return {edges, edges == nullptr ? 0 : count * sizeof *edges};
}

}  // namespace yonder
