// Adding and changing nodes of any type.
#include "api/nodes.h"

#include "api/attributes.h"
#include "api/graph_memory.h"
#include "api/node_descriptions.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

// Where a new node goes.
struct Position {
  uint32_t add(Call& call, NodeParameters::Type type, Bytes description,
               Bytes arguments = {}) const {
    frames::yoAddNode frame{0, graph, type, Bytes::ofAll(after), edges, description, arguments};
    call.createAwaited(frame, frame.node, Kind::kNode, graph);
    return frame.node;
  }

  uint32_t graph;
  std::vector<uint32_t> after;
  Bytes edges;
};

uint32_t addConditional(Call& call, const Position& position, ConditionalNodeParameters& given) {
  constexpr uint32_t kMaxBodies = 1 << 16;
  Objects& objects = call.session.objects;
  require(given.count > 0 && given.count <= kMaxBodies);
  std::vector<uint64_t> description{given.condition, given.type};
  for (uint32_t body = 0; body < given.count; body++)
    description.push_back(objects.create(Kind::kGraph, 0).id);
  auto bodies = std::span(description).subspan(2);
  uint32_t node = 0;
  try {
    node = position.add(call, NodeParameters::kConditional, Bytes::ofAll(description));
  } catch (const Failure&) {
    for (uint32_t body : bodies) call.forget(body);
    throw;
  }
  std::vector<Handle>& handles = objects.at(node).state<NodeState>().pointers;
  for (uint32_t body : bodies) {
    objects.adopt(node, objects.at(body));
    handles.push_back(objects.handleOf(body));
  }
  given.bodies = handles.data();
  return node;
}

// A graph that is moved into a node ends with it.
void noteInGraph(Call& call, uint32_t node, const NodeParameters& given) {
  noteNode(call, graphStateOf(call, node), given);
  if (given.type != NodeParameters::kChild || given.child.ownership == 0) return;
  Object& child = call.find(given.child.graph, Kind::kGraph);
  child.state<GraphState>().onForget(call);
  call.session.objects.adopt(node, child);
}

}  // namespace

Result cuGraphAddNode_v2(Handle* node, Handle graph, const Handle* dependencies,
                         const EdgeData* edges, uint64_t count, NodeParameters* parameters) {
  Call call(Needs::kInit);
  require(node != nullptr && parameters != nullptr);
  Position position{call.find(graph, Kind::kGraph).id, nodeIds(call, dependencies, count),
                    edgeBytes(edges, count)};
  NodeParameters::Type type = parameters->type;
  uint32_t id = 0;
  if (type == NodeParameters::kKernel) {
    KernelNode kernel(call, parameters->kernel);
    id = position.add(call, type, Bytes::of(kernel.launch), kernel.arguments);
  } else if (type == NodeParameters::kConditional) {
    id = addConditional(call, position, parameters->conditional);
  } else if (type == NodeParameters::kAllocation || type == NodeParameters::kFree) {
    addMemoryNode(call, position.graph, position.after, *parameters,
                  [&] { return id = position.add(call, NodeParameters::kEmpty, {}); });
  } else {
    id = position.add(call, type, Bytes::ofAll(describeNode(call, *parameters)));
    noteInGraph(call, id, *parameters);
  }
  *node = call.session.objects.handleOf(id);
  return CUDA_SUCCESS;
}

Result cuGraphAddNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                      NodeParameters* parameters) {
  return cuGraphAddNode_v2(node, graph, dependencies, nullptr, count, parameters);
}

Result cuGraphNodeSetParams(Handle handle, NodeParameters* parameters) {
  Call call(Needs::kInit);
  Object& node = call.find(handle, Kind::kNode);
  require(parameters != nullptr);
  NodeParameters::Type type = parameters->type;
  if (type == NodeParameters::kKernel) {
    KernelNode kernel(call, parameters->kernel);
    uint64_t rest[] = {kernel.function.memo()->state(), kernel.arguments.size};
    call.postIfAccepted(
        node, frames::yoSetNode{node.id, type, Bytes::of(kernel.launch), kernel.arguments},
        frames::yoSetNode{node.id, type, Bytes::of(kernel.launch), Bytes::of(rest)});
    return CUDA_SUCCESS;
  }
  std::string description = describeNode(call, *parameters);
  if (type == NodeParameters::kChild) {
    call.await(frames::yoSetChildNode{node.id, type, Bytes::ofAll(description)});
    for (uint32_t old : std::vector(node.children)) call.forget(old);
    node.memo()->found.clear();
  } else {
    frames::yoSetNode frame{node.id, type, Bytes::ofAll(description), {}};
    call.postIfAccepted(node, frame, frame);
  }
  noteInGraph(call, node.id, *parameters);
  return CUDA_SUCCESS;
}

Result cuGraphNodeGetType(Handle handle, int32_t* type) {
  Call call(Needs::kInit);
  require(type != nullptr);
  Object& node = call.find(handle, Kind::kNode);
  if (const auto& state = node.state<NodeState>(); state.allocation) {
    *type = state.frees ? NodeParameters::kFree : NodeParameters::kAllocation;
  } else {
    call.ask(node.id, frames::cuGraphNodeGetType{node.id}).read(0, type);
  }
  return CUDA_SUCCESS;
}

Result cuGraphKernelNodeGetAttribute(Handle node, int32_t attribute, void* value) {
  Call call(Needs::kInit);
  frames::cuGraphKernelNodeGetAttribute frame{call.find(node, Kind::kNode).id, attribute};
  giveAttribute(call.await(frame), attribute, value);
  return CUDA_SUCCESS;
}

Result cuGraphKernelNodeSetAttribute(Handle handle, int32_t attribute, const void* value) {
  Call call(Needs::kInit);
  Object& node = call.find(handle, Kind::kNode);
  LaunchAttribute clean = cleanAttribute(call, attribute, value);
  Reply reply =
      call.await(frames::cuGraphKernelNodeSetAttribute{node.id, attribute, Bytes::of(clean.value)});
  // It may change which shapes the driver accepts.
  node.memo()->set(
      "attribute " + std::to_string(attribute),
      std::hash<std::string_view>()({reinterpret_cast<char*>(clean.value), sizeof clean.value}));
  if (attribute == kAttributeDeviceUpdatable && clean.value[0] != 0) giveDeviceNode(reply, value);
  return CUDA_SUCCESS;
}

Result cuGraphConditionalHandleCreate(uint64_t* condition, Handle graph, Handle context,
                                      uint32_t initial, uint32_t flags) {
  Call call(Needs::kInit);
  require(condition != nullptr);
  activeContextNumber(call.session, context);
  *condition =
      call.await(frames::yoCreateCondition{call.find(graph, Kind::kGraph).id, initial, flags})
          .next();
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
