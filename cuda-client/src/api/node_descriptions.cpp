#include "api/node_descriptions.h"

#include "api/host_functions.h"
#include "api/libraries.h"
#include "api/memory_operations.h"
#include "api/modules.h"
#include "memory/boxes.h"
#include "memory/exposure.h"
#include "memory/place.h"

namespace yonder {
namespace {

std::string asText(Bytes bytes) { return {static_cast<const char*>(bytes.data), bytes.size}; }

std::string words(const std::vector<uint64_t>& values) { return asText(Bytes::ofAll(values)); }

Function& functionOf(Call& call, const KernelNodeParameters& given) {
  require(given.function != nullptr || given.kernel != nullptr);
  if (given.function != nullptr || given.context == nullptr) {
    return call.findFunction(given.function != nullptr ? given.function : given.kernel);
  }
  uint32_t context = activeContextNumber(call.session, given.context);
  if (call.session.contexts[context].green != 0) refuse("for a kernel node in a green context");
  return static_cast<Function&>(
      instanceIn(call, call.findExact(given.kernel, Kind::kKernel), context));
}

std::string describeFill(Call& call, const FillNodeParameters& fill) {
  require(fill.height > 0 && fill.height <= INT32_MAX && fill.width <= UINT64_MAX >> 8);
  require(fill.elementBytes <= 4 && (fill.height == 1 || fill.pitch <= INT32_MAX));
  uint64_t size = (fill.height - 1) * fill.pitch + fill.width * fill.elementBytes;
  require(!Place::of(call.session, fill.destination, size).isPageable());
  return words({addressForWork(call, nullptr, fill.destination, size), fill.pitch, fill.value,
                fill.elementBytes, fill.width, fill.height});
}

std::string describeChild(Call& call, const ChildNodeParameters& child) {
  constexpr int32_t kMove = 1;
  const Object& graph = call.find(child.graph, Kind::kGraph);
  if (child.ownership == kMove) {
    require(graph.owner == 0);
    return words({graph.id, kMove});
  }
  require(child.ownership == 0);
  if (graphStateOf(call, graph.id).holdings.hasMemoryNodes()) fail(CUDA_ERROR_NOT_SUPPORTED);
  return words({graph.id});
}

// In place where it fits, since the program may still have pointers from an earlier question.
char* keep(NodeState& state, std::string_view bytes) { return state.bytes.assign(bytes).data(); }

KernelNodeParameters readKernel(Call& call, NodeState& state, Reply& reply) {
  const Objects& objects = call.session.objects;
  auto* known =
      static_cast<Function*>(&call.findExact(objects.handleOf(reply.next()), Kind::kFunction));
  KernelNodeParameters kernel{};
  kernel.function = objects.handleOf(known->id);
  kernel.context = objects.contextHandle();
  if (known->kind == Kind::kKernel) {
    frames::cuKernelGetFunction frame{0, known->id};
    kernel.function = call.createOnce(frame, frame.function, Kind::kFunction, known->id);
    kernel.kernel = objects.handleOf(originalOf(*known));
  } else if (Object& owner = objects.at(known->owner); owner.kind == Kind::kKernel) {
    kernel.kernel = objects.handleOf(originalOf(owner));
  }
  for (uint32_t& size : kernel.shape.grid) size = reply.next();
  for (uint32_t& size : kernel.shape.block) size = reply.next();
  kernel.shape.sharedBytes = reply.next();
  const Function::Description& description = describe(call, *known);
  std::string bytes(reply.nextString());
  bytes.resize(std::max<size_t>(bytes.size(), description.argumentBytes));
  char* arguments = keep(state, bytes);
  state.pointers.clear();
  for (auto [offset, size] : description.parameters) state.pointers.push_back(arguments + offset);
  kernel.parameters = state.pointers.data();
  return kernel;
}

}  // namespace

KernelNode::KernelNode(Call& call, const KernelNodeParameters& given)
    : function(functionOf(call, given)),
      launch{function.id, 0, given.shape, 0},
      arguments(gatherArguments(call, function, launch, given.parameters, given.extra)) {
  shareWithKernel(call, nullptr, arguments, describe(call, function).parameters);
}

std::string describeNode(Call& call, const NodeParameters& given) {
  switch (given.type) {
    case NodeParameters::kCopy:
      return asText(Bytes::of(describeCopyNode(call, given.copy.box)));
    case NodeParameters::kFill:
      return describeFill(call, given.fill);
    case NodeParameters::kHost:
      return words({tokenOf(call.session, given.host)});
    case NodeParameters::kChild:
      return describeChild(call, given.child);
    case NodeParameters::kEmpty:
      return {};
    case NodeParameters::kWaitEvent:
    case NodeParameters::kRecordEvent:
      require(given.event != nullptr);
      return words({call.findEvent(given.event).id});
    case NodeParameters::kBatch:
      require(given.batch.flags == 0);
      return asText(Bytes::ofAll(
          describeOperations(call, nullptr, given.batch.operations, given.batch.count)));
    case NodeParameters::kAllocation:
    case NodeParameters::kFree:
    case NodeParameters::kConditional:
      // These can be added, and never changed.
      fail(CUDA_ERROR_NOT_SUPPORTED);
    default:
      require(given.type < NodeParameters::kAllocation);
      refuse("for nodes with external semaphores");
  }
}

NodeParameters readNode(Call& call, Object& node, NodeParameters::Type type) {
  Session& session = call.session;
  Reply reply = call.await(frames::yoGetNode{node.id, type});
  auto& state = node.state<NodeState>();
  NodeParameters read{};
  read.type = type;
  if (type == NodeParameters::kKernel) {
    read.kernel = readKernel(call, state, reply);
  } else if (type == NodeParameters::kCopy) {
    Copy3D wire;
    readStructure(reply, 0, &wire, sizeof wire);
    read.copy = {0, session.objects.contextHandle(), copyAsGiven(session, wire)};
  } else if (type == NodeParameters::kFill) {
    readStructure(reply, 0, &read.fill, offsetof(FillNodeParameters, context));
  } else if (type == NodeParameters::kHost) {
    read.host = hostFunctionOf(session, reply.next());
  } else if (type == NodeParameters::kBatch) {
    std::string_view bytes = reply.nextString();
    read.batch = {session.objects.contextHandle(),
                  static_cast<uint32_t>(bytes.size() / sizeof(MemoryOperation)),
                  reinterpret_cast<MemoryOperation*>(keep(state, bytes)), 0};
  } else {
    uint32_t event = reply.next();
    read.event = event == 0 ? nullptr : session.objects.handleOf(event);
  }
  return read;
}

}  // namespace yonder
