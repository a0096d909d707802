// What the client keeps about graphs, nodes and execs. Their structure is the driver's to know.
#pragma once

#include <set>

#include "session/call.h"

namespace yonder {

struct GraphAllocation;

// Runs a user object's destructor when its last holder lets go.
using UserObject = std::shared_ptr<void>;

// What a graph passes on to its execs, its clones and the graphs that embed it.
struct Holdings {
  void add(const Holdings& other);
  bool hasMemoryNodes() const { return !allocated.empty() || !freed.empty(); }

  std::set<uint32_t> recordedEvents;
  // The words of host memory that it may wait for, by address and size.
  std::set<std::pair<uint64_t, uint64_t>> awaitedWords;
  std::set<std::shared_ptr<GraphAllocation>> allocated;
  std::set<std::shared_ptr<GraphAllocation>> freed;
};

// The outermost graph has it, for all that are embedded in it too.
struct GraphState : ObjectState {
  void onForget(Call& call) override;

  Holdings holdings;
  // The references that it holds to each user object.
  std::map<uint32_t, uint64_t> references;
  // Shared with its execs, so that it can tell whether it has any.
  std::shared_ptr<int> execs = std::make_shared<int>();
  // For each capturing stream, the allocations whose free nodes its next work comes after.
  std::map<uint64_t, std::vector<std::shared_ptr<GraphAllocation>>> freedOnStream;
};

struct NodeState : ObjectState {
  // What the parameters that the program was last given point to.
  std::string bytes;
  std::vector<void*> pointers;
  // For a node that allocates or frees, which is an empty one to the driver.
  std::shared_ptr<GraphAllocation> allocation;
  bool frees = false;
};

struct ExecState : ObjectState {
  void onForget(Call& call) override;

  uint64_t flags = 0;
  Holdings holdings;
  std::shared_ptr<int> ofGraph;
  std::set<UserObject> userObjects;
  // Recorded after each launch while there are user objects, which must outlast it.
  uint32_t launchEvent = 0;
};

// Of a graph, or of the graph that a node is in.
GraphState& graphStateOf(Call& call, uint32_t graphOrNode);

// The graph or exec now holds a copy of another graph.
void inherit(Call& call, GraphState& heir, const GraphState& source);
void inherit(Call& call, ExecState& heir, const GraphState& source);

void noteRecordedBy(Call& call, uint32_t graph, Event& event);

}  // namespace yonder
