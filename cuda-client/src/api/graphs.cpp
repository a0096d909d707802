// Building, listing, updating and launching graphs.
#include "api/kernel_call.h"
#include "api/nodes.h"
#include "driver_api.h"
#include "memory/exposure.h"
#include "memory/place.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder {

NodeList listNodes(Call& call, uint32_t graph, Listing listing, uint32_t stream) {
  Objects& objects = call.session.objects;
  std::vector<uint32_t> fresh;
  while (true) {
    Reply reply = call.await(
        frames::yoListNodes{graph, static_cast<uint32_t>(listing), stream, Bytes::ofAll(fresh)});
    uint64_t needed = reply.next();
    if (needed <= fresh.size()) {
      for (uint32_t unused : std::span(fresh).subspan(needed)) call.forget(unused);
      NodeList list;
      while (reply.hasNext()) {
        list.nodes.push_back(objects.handleOf(reply.next()));
        list.edges.push_back({reply.next()});
      }
      return list;
    }
    while (fresh.size() < needed) fresh.push_back(objects.create(Kind::kNode, graph).id);
  }
}

std::vector<uint32_t> nodeIds(Call& call, const Handle* nodes, uint64_t count) {
  require(nodes != nullptr || count == 0);
  std::vector<uint32_t> ids;
  for (Handle node : std::span(nodes, count)) ids.push_back(call.find(node, Kind::kNode).id);
  return ids;
}

namespace api {
namespace {

struct KernelNode {
  KernelNode(Call& call, const KernelNodeParameters& given)
      : function(call.findFunction(given.function != nullptr ? given.function : given.kernel)),
        launch{function.id, 0, given.shape, 0},
        arguments(gatherArguments(call, function, launch, given.parameters, given.extra)) {
    shareWithKernel(call, nullptr, arguments);
  }

  Function& function;
  KernelCall launch;
  Bytes arguments;
};

uint64_t nodeAddress(Call& call, uint64_t address, uint64_t size) {
  Place place = Place::of(call.session, address, size);
  if (place.isPageable()) refuse("for a node that uses pageable memory");
  if (place.pinned != nullptr) share(call, nullptr, *place.pinned, address, size);
  return address;
}

uint64_t copyAddress(Call& call, const CopySide& side, uint64_t size) {
  if (side.memoryType == kMemoryArray || side.y != 0 || side.z != 0) {
    refuse("for a copy node that is not one-dimensional");
  }
  return nodeAddress(
      call, (side.memoryType == kMemoryHost ? addressOf(side.host) : side.device) + side.x, size);
}

// NodeParameters.java gives the layouts.
std::vector<uint64_t> describeNode(Call& call, const NodeParameters& given) {
  switch (given.type) {
    case NodeParameters::kCopy: {
      const CopyNodeParameters& copy = given.copy;
      if (copy.height > 1 || copy.depth > 1) refuse("for a copy node that is not one-dimensional");
      require(copy.height == 1 && copy.depth == 1);
      return {copyAddress(call, copy.destination, copy.width),
              copyAddress(call, copy.source, copy.width), copy.width};
    }
    case NodeParameters::kFill: {
      const FillNodeParameters& fill = given.fill;
      uint64_t size = (fill.height - 1) * fill.pitch + fill.width * fill.elementBytes;
      return {nodeAddress(call, fill.destination, size),
              fill.pitch,
              fill.value,
              fill.elementBytes,
              fill.width,
              fill.height};
    }
    case NodeParameters::kHost:
      require(given.host.function != nullptr);
      return {call.session.callbacks.addToGraph(given.host.function, given.host.data)};
    case NodeParameters::kChild:
      if (given.child.ownership != 0) refuse("for a child graph that is moved");
      return {call.find(given.child.graph, Kind::kGraph).id};
    case NodeParameters::kEmpty:
      return {};
    default:
      refuse("for nodes of type " + std::to_string(given.type));
  }
}

Result giveNodes(Handle graph, Listing listing, Handle* nodes, uint64_t* count) {
  Call call(Needs::kInit);
  require(count != nullptr);
  std::vector<Handle> all = listNodes(call, call.find(graph, Kind::kGraph).id, listing, 0).nodes;
  uint64_t found = all.size();
  if (nodes != nullptr) {
    found = std::min(found, *count);
    all.resize(*count);
    std::ranges::copy(all, nodes);
  }
  *count = found;
  return CUDA_SUCCESS;
}

}  // namespace

Result cuGraphGetNodes(Handle graph, Handle* nodes, uint64_t* count) {
  return giveNodes(graph, Listing::kAll, nodes, count);
}

Result cuGraphGetRootNodes(Handle graph, Handle* nodes, uint64_t* count) {
  return giveNodes(graph, Listing::kRoots, nodes, count);
}

Result cuGraphAddNode_v2(Handle* node, Handle graph, const Handle* dependencies,
                         const EdgeData* edges, uint64_t count, NodeParameters* parameters) {
  Call call(Needs::kInit);
  require(node != nullptr && parameters != nullptr);
  uint32_t graphId = call.find(graph, Kind::kGraph).id;
  std::vector<uint32_t> after = nodeIds(call, dependencies, count);
  auto add = [&](Bytes description, Bytes arguments) {
    frames::yoAddNode frame{
        0,           graphId,  parameters->type, Bytes::ofAll(after), edgeBytes(edges, count),
        description, arguments};
    *node = call.createAwaited(frame, frame.node, Kind::kNode, graphId);
  };
  if (parameters->type == NodeParameters::kKernel) {
    KernelNode kernel(call, parameters->kernel);
    add(Bytes::of(kernel.launch), kernel.arguments);
  } else {
    std::vector<uint64_t> description = describeNode(call, *parameters);
    add(Bytes::ofAll(description), {});
  }
  return CUDA_SUCCESS;
}

Result cuGraphAddChildGraphNode(Handle* node, Handle graph, const Handle* dependencies,
                                uint64_t count, Handle child) {
  NodeParameters parameters{};
  parameters.type = NodeParameters::kChild;
  parameters.child = {child, 0};
  return cuGraphAddNode_v2(node, graph, dependencies, nullptr, count, &parameters);
}

Result cuGraphExecKernelNodeSetParams_v2(Handle execHandle, Handle node,
                                         const KernelNodeParameters* parameters) {
  Call call(Needs::kInit);
  require(parameters != nullptr);
  Object& exec = call.find(execHandle, Kind::kExec);
  uint32_t nodeId = call.find(node, Kind::kNode).id;
  KernelNode kernel(call, *parameters);
  // The node may have a cluster size of its own, so the grid stays part of the shape.
  uint64_t rest[] = {kernel.function.memo()->state(), kernel.arguments.size};
  call.postIfAccepted(
      exec, frames::yoSetKernelNode{exec.id, nodeId, Bytes::of(kernel.launch), kernel.arguments},
      frames::yoSetKernelNode{exec.id, nodeId, Bytes::of(kernel.launch), Bytes::of(rest)});
  return CUDA_SUCCESS;
}

Result cuGraphLaunch(Handle execHandle, Handle streamHandle) {
  Call call(Needs::kInit);
  Object& exec = call.find(execHandle, Kind::kExec);
  Stream& stream = call.submitTo(streamHandle);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  shareWithGraph(call);
  call.session.callbacks.noteGraphLaunch();
  call.session.graphLaunchedAt = ++call.session.workMark;
  call.postIfAccepted(exec, frames::cuGraphLaunch{exec.id, stream.id},
                      frames::cuGraphLaunch{exec.id, 0});
  blockIfAsked(call, stream);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
