// A node's parameters as frames carry them. NodeParameters.java gives the layouts.
#pragma once

#include "api/graph_state.h"
#include "api/kernel_call.h"
#include "api/memory_operations.h"

namespace yonder {

// Its arguments are good until the session's lock is next let go.
struct KernelNode {
  KernelNode(Call& call, const KernelNodeParameters& given);

  Function& function;
  KernelCall launch;
  Bytes arguments;
};

// Checks a node that is no kernel, and shares the host memory that it uses.
std::string describeNode(Call& call, const NodeParameters& given);

// Asks the driver for a node's parameters. What they point to lasts as long as the node.
NodeParameters readNode(Call& call, Object& node, NodeParameters::Type type);

// A graph or an exec now has a node with these parameters, and so holds what that names.
template <class Holder>
void noteNode(Call& call, Holder& holder, const NodeParameters& given) {
  if (given.type == NodeParameters::kChild) {
    inherit(call, holder, graphStateOf(call, call.find(given.child.graph, Kind::kGraph).id));
  } else if (given.type == NodeParameters::kBatch) {
    noteAwaitedWords(call.session, holder.holdings, {given.batch.operations, given.batch.count});
  } else if (given.type == NodeParameters::kWaitEvent) {
    call.findEvent(given.event).awaitedByGraph = true;
  } else if (given.type == NodeParameters::kRecordEvent) {
    Event& event = call.findEvent(given.event);
    event.recordedByGraph = true;
    holder.holdings.recordedEvents.insert(event.id);
  }
}

}  // namespace yonder
