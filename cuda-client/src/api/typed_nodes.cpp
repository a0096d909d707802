// The calls for one type of node. Each takes a piece of the parameters that the calls for any type
// take.
#include "api/node_descriptions.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

// Where that piece lies in the union.
struct Piece {
  NodeParameters::Type type;
  size_t size;
  size_t offset = 0;
};

constexpr Piece kFirstKernel{NodeParameters::kKernel, offsetof(KernelNodeParameters, kernel)};
constexpr Piece kKernel{NodeParameters::kKernel, sizeof(KernelNodeParameters)};
constexpr Piece kCopy{NodeParameters::kCopy, sizeof(Copy3D), offsetof(CopyNodeParameters, box)};
constexpr Piece kFill{NodeParameters::kFill, offsetof(FillNodeParameters, context)};
constexpr Piece kHost{NodeParameters::kHost, sizeof(HostNodeParameters)};
constexpr Piece kChild{NodeParameters::kChild, sizeof(Handle)};
constexpr Piece kWaitEvent{NodeParameters::kWaitEvent, sizeof(Handle)};
constexpr Piece kRecordEvent{NodeParameters::kRecordEvent, sizeof(Handle)};
constexpr Piece kAllocation{NodeParameters::kAllocation, sizeof(AllocationNodeParameters)};
constexpr Piece kFree{NodeParameters::kFree, sizeof(uint64_t)};
constexpr Piece kBatch{NodeParameters::kBatch, sizeof(BatchNodeParameters)};

char* locate(NodeParameters& whole, Piece piece) {
  return reinterpret_cast<char*>(whole.padding) + piece.offset;
}

template <class Given>
NodeParameters widen(Piece piece, const Given* given) {
  require(given != nullptr);
  NodeParameters whole{};
  whole.type = piece.type;
  std::memcpy(locate(whole, piece), static_cast<const void*>(given), piece.size);
  return whole;
}

Result add(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
           NodeParameters parameters) {
  return cuGraphAddNode(node, graph, dependencies, count, &parameters);
}

template <class Target>
Result get(Handle node, Piece piece, Target* target) {
  Call call(Needs::kInit);
  require(target != nullptr);
  NodeParameters whole = readNode(call, call.find(node, Kind::kNode), piece.type);
  std::memcpy(static_cast<void*>(target), locate(whole, piece), piece.size);
  return CUDA_SUCCESS;
}

Result set(Handle node, NodeParameters parameters) {
  return cuGraphNodeSetParams(node, &parameters);
}

Result update(Handle exec, Handle node, NodeParameters parameters) {
  return cuGraphExecNodeSetParams(exec, node, &parameters);
}

}  // namespace

Result cuGraphAddKernelNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                            const void* parameters) {
  return add(node, graph, dependencies, count, widen(kFirstKernel, parameters));
}

Result cuGraphKernelNodeGetParams(Handle node, void* parameters) {
  return get(node, kFirstKernel, parameters);
}

Result cuGraphKernelNodeSetParams(Handle node, const void* parameters) {
  return set(node, widen(kFirstKernel, parameters));
}

Result cuGraphExecKernelNodeSetParams(Handle exec, Handle node, const void* parameters) {
  return update(exec, node, widen(kFirstKernel, parameters));
}

Result cuGraphAddKernelNode_v2(Handle* node, Handle graph, const Handle* dependencies,
                               uint64_t count, const KernelNodeParameters* parameters) {
  return add(node, graph, dependencies, count, widen(kKernel, parameters));
}

Result cuGraphKernelNodeGetParams_v2(Handle node, KernelNodeParameters* parameters) {
  return get(node, kKernel, parameters);
}

Result cuGraphKernelNodeSetParams_v2(Handle node, const KernelNodeParameters* parameters) {
  return set(node, widen(kKernel, parameters));
}

Result cuGraphExecKernelNodeSetParams_v2(Handle exec, Handle node,
                                         const KernelNodeParameters* parameters) {
  return update(exec, node, widen(kKernel, parameters));
}

Result cuGraphAddMemcpyNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                            const Copy3D* parameters, Handle) {
  return add(node, graph, dependencies, count, widen(kCopy, parameters));
}

Result cuGraphMemcpyNodeGetParams(Handle node, Copy3D* parameters) {
  return get(node, kCopy, parameters);
}

Result cuGraphMemcpyNodeSetParams(Handle node, const Copy3D* parameters) {
  return set(node, widen(kCopy, parameters));
}

Result cuGraphExecMemcpyNodeSetParams(Handle exec, Handle node, const Copy3D* parameters, Handle) {
  return update(exec, node, widen(kCopy, parameters));
}

Result cuGraphAddMemsetNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                            const void* parameters, Handle) {
  return add(node, graph, dependencies, count, widen(kFill, parameters));
}

Result cuGraphMemsetNodeGetParams(Handle node, void* parameters) {
  return get(node, kFill, parameters);
}

Result cuGraphMemsetNodeSetParams(Handle node, const void* parameters) {
  return set(node, widen(kFill, parameters));
}

Result cuGraphExecMemsetNodeSetParams(Handle exec, Handle node, const void* parameters, Handle) {
  return update(exec, node, widen(kFill, parameters));
}

Result cuGraphAddHostNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                          const HostNodeParameters* parameters) {
  return add(node, graph, dependencies, count, widen(kHost, parameters));
}

Result cuGraphHostNodeGetParams(Handle node, HostNodeParameters* parameters) {
  return get(node, kHost, parameters);
}

Result cuGraphHostNodeSetParams(Handle node, const HostNodeParameters* parameters) {
  return set(node, widen(kHost, parameters));
}

Result cuGraphExecHostNodeSetParams(Handle exec, Handle node,
                                    const HostNodeParameters* parameters) {
  return update(exec, node, widen(kHost, parameters));
}

Result cuGraphAddBatchMemOpNode(Handle* node, Handle graph, const Handle* dependencies,
                                uint64_t count, const BatchNodeParameters* parameters) {
  return add(node, graph, dependencies, count, widen(kBatch, parameters));
}

Result cuGraphBatchMemOpNodeGetParams(Handle node, BatchNodeParameters* parameters) {
  return get(node, kBatch, parameters);
}

Result cuGraphBatchMemOpNodeSetParams(Handle node, const BatchNodeParameters* parameters) {
  return set(node, widen(kBatch, parameters));
}

Result cuGraphExecBatchMemOpNodeSetParams(Handle exec, Handle node,
                                          const BatchNodeParameters* parameters) {
  return update(exec, node, widen(kBatch, parameters));
}

Result cuGraphAddEventRecordNode(Handle* node, Handle graph, const Handle* dependencies,
                                 uint64_t count, Handle event) {
  return add(node, graph, dependencies, count, widen(kRecordEvent, &event));
}

Result cuGraphEventRecordNodeGetEvent(Handle node, Handle* event) {
  return get(node, kRecordEvent, event);
}

Result cuGraphEventRecordNodeSetEvent(Handle node, Handle event) {
  return set(node, widen(kRecordEvent, &event));
}

Result cuGraphExecEventRecordNodeSetEvent(Handle exec, Handle node, Handle event) {
  return update(exec, node, widen(kRecordEvent, &event));
}

Result cuGraphAddEventWaitNode(Handle* node, Handle graph, const Handle* dependencies,
                               uint64_t count, Handle event) {
  return add(node, graph, dependencies, count, widen(kWaitEvent, &event));
}

Result cuGraphEventWaitNodeGetEvent(Handle node, Handle* event) {
  return get(node, kWaitEvent, event);
}

Result cuGraphEventWaitNodeSetEvent(Handle node, Handle event) {
  return set(node, widen(kWaitEvent, &event));
}

Result cuGraphExecEventWaitNodeSetEvent(Handle exec, Handle node, Handle event) {
  return update(exec, node, widen(kWaitEvent, &event));
}

Result cuGraphAddEmptyNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count) {
  return add(node, graph, dependencies, count, {NodeParameters::kEmpty, {}, {}});
}

Result cuGraphAddChildGraphNode(Handle* node, Handle graph, const Handle* dependencies,
                                uint64_t count, Handle child) {
  return add(node, graph, dependencies, count, widen(kChild, &child));
}

Result cuGraphExecChildGraphNodeSetParams(Handle exec, Handle node, Handle child) {
  return update(exec, node, widen(kChild, &child));
}

Result cuGraphAddMemAllocNode(Handle* node, Handle graph, const Handle* dependencies,
                              uint64_t count, AllocationNodeParameters* parameters) {
  NodeParameters whole = widen(kAllocation, parameters);
  check(cuGraphAddNode(node, graph, dependencies, count, &whole));
  parameters->address = whole.allocation.address;
  return CUDA_SUCCESS;
}

Result cuGraphAddMemFreeNode(Handle* node, Handle graph, const Handle* dependencies, uint64_t count,
                             uint64_t address) {
  return add(node, graph, dependencies, count, widen(kFree, &address));
}

}  // namespace yonder::api
