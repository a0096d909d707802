// Instantiating, updating and launching graphs.
#include "api/graph_memory.h"
#include "api/node_descriptions.h"
#include "api/nodes.h"
#include "api/user_objects.h"
#include "driver_api.h"
#include "memory/exposure.h"
#include "session/captures.h"
#include "session/waits.h"

namespace yonder::api {
namespace {

constexpr uint64_t kUpload = 2;
constexpr uint64_t kDeviceLaunch = 4;

// A reply names a node by its place among its graph's, since the node may have no handle yet.
Handle nodeAt(Call& call, uint32_t graph, uint64_t place) {
  if (place == UINT64_MAX) return nullptr;
  return listNodes(call, graph, Listing::kAll, 0).nodes.at(place);
}

void takeFromGraph(Call& call, ExecState& exec, uint32_t graph) {
  const GraphState& state = graphStateOf(call, graph);
  exec.holdings = {};
  exec.ofGraph = state.execs;
  inherit(call, exec, state);
}

Handle instantiate(Handle graphHandle, InstantiateParameters& parameters) {
  constexpr int32_t kUnknownError = 1;
  Call call(Needs::kInit);
  Objects& objects = call.session.objects;
  parameters.errorNode = nullptr;
  parameters.result = kUnknownError;
  uint32_t graph = call.find(graphHandle, Kind::kGraph).id;
  if (const GraphState& state = graphStateOf(call, graph); state.holdings.hasMemoryNodes()) {
    if (state.execs.use_count() > 1) fail(CUDA_ERROR_NOT_SUPPORTED);
    require((parameters.flags & kDeviceLaunch) == 0);
  }
  frames::yoInstantiate frame{0, graph, parameters.flags & ~kUpload};
  Reply reply;
  try {
    call.createAwaited(frame, frame.exec, Kind::kExec, 0, &reply);
  } catch (const Failure&) {
    if (reply.hasNext() && call.session.link.stickyError() == CUDA_SUCCESS) {
      reply.next();
      parameters.result = static_cast<int32_t>(reply.next());
      parameters.errorNode = nodeAt(call, graph, reply.next());
    }
    throw;
  }
  parameters.result = 0;
  auto& exec = objects.at(frame.exec).state<ExecState>();
  exec.flags = frame.flags;
  takeFromGraph(call, exec, graph);
  return (frame.flags & kDeviceLaunch) != 0 ? objects.alias(frame.exec, reply.next())
                                            : objects.handleOf(frame.exec);
}

void updateKernel(Call& call, Object& exec, uint32_t node, const KernelNodeParameters& given) {
  KernelNode kernel(call, given);
  // The node may have a cluster size of its own, so the grid stays part of the shape.
  uint64_t rest[] = {kernel.function.memo()->state(), kernel.arguments.size};
  call.postIfAccepted(
      exec, frames::yoSetKernelNode{exec.id, node, Bytes::of(kernel.launch), kernel.arguments},
      frames::yoSetKernelNode{exec.id, node, Bytes::of(kernel.launch), Bytes::of(rest)});
}

// Updates a node of an exec, or with node 0 all of it, from a graph. It is posted if the driver has
// accepted the same update, and neither the graphs nor what they use have changed since.
template <class Frame>
Reply updateFromGraph(Call& call, Object& exec, uint32_t node, uint32_t graph, const Frame& frame) {
  Session& session = call.session;
  uint64_t versions[] = {graph, session.objects.rootOf(graph).revision,
                         session.objects.rootOf(node).revision, session.withdrawals};
  std::shared_ptr<Memo> memo = exec.memo();
  std::string key;
  Memo::makeKey(
      key, frames::yoUpdateNode{exec.id, node, NodeParameters::kChild, Bytes::of(versions), {}}, 0);
  // A capture adds nodes without naming its graph.
  if (memo->has(key) && session.captures.empty() && !session.awaitsEverything) {
    call.append(frame);
    return {};
  }
  Reply reply = call.tryAwait(frame);
  if (reply.result == CUDA_SUCCESS) memo->remember(key, {});
  return reply;
}

// A restored event has the age of its old record, until the worker knows of a new one.
void announceRecords(Call& call, const ExecState& exec) {
  std::vector<char>& ids = call.session.scratchArguments;
  ids.resize(exec.holdings.recordedEvents.size() * sizeof(uint32_t));
  std::ranges::copy(exec.holdings.recordedEvents, reinterpret_cast<uint32_t*>(ids.data()));
  call.append(frames::yoGraphRecords{Bytes::ofAll(ids)});
}

}  // namespace

Result cuGraphInstantiateWithParams(Handle* exec, Handle graph, InstantiateParameters* parameters) {
  require(exec != nullptr && parameters != nullptr);
  *exec = instantiate(graph, *parameters);
  if ((parameters->flags & kUpload) == 0) return CUDA_SUCCESS;
  try {
    return cuGraphUpload(*exec, parameters->uploadStream);
  } catch (const Failure&) {
    cuGraphExecDestroy(std::exchange(*exec, nullptr));
    throw;
  }
}

Result cuGraphInstantiateWithFlags(Handle* exec, Handle graph, uint64_t flags) {
  require((flags & kUpload) == 0);
  InstantiateParameters parameters{flags, nullptr, nullptr, 0};
  return cuGraphInstantiateWithParams(exec, graph, &parameters);
}

Result cuGraphInstantiate_v2(Handle* exec, Handle graph, Handle* errorNode, char* log,
                             uint64_t logSize) {
  InstantiateParameters parameters{};
  if (logSize > 0) give(log, '\0');
  try {
    return cuGraphInstantiateWithParams(exec, graph, &parameters);
  } catch (const Failure&) {
    give(errorNode, parameters.errorNode);
    throw;
  }
}

Result cuGraphExecUpdate_v2(Handle execHandle, Handle graphHandle, UpdateResult* result) {
  constexpr int32_t kUnknownError = 1;
  Call call(Needs::kInit);
  require(result != nullptr);
  *result = {kUnknownError, nullptr, nullptr};
  Object& exec = call.find(execHandle, Kind::kExec);
  uint32_t graph = call.find(graphHandle, Kind::kGraph).id;
  Reply reply = updateFromGraph(call, exec, 0, graph, frames::yoUpdateExec{exec.id, graph});
  if (reply.result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) {
    result->result = static_cast<int32_t>(reply.next());
    result->node = nodeAt(call, graph, reply.next());
    result->fromNode = nodeAt(call, graph, reply.next());
  }
  check(reply.result);
  result->result = 0;
  auto& state = exec.state<ExecState>();
  releaseAfterLaunches(call, state);
  takeFromGraph(call, state, graph);
  return CUDA_SUCCESS;
}

Result cuGraphExecUpdate(Handle exec, Handle graph, Handle* errorNode, int32_t* result) {
  UpdateResult whole{};
  auto report = [&] {
    give(errorNode, whole.node);
    give(result, whole.result);
  };
  try {
    cuGraphExecUpdate_v2(exec, graph, &whole);
  } catch (const Failure&) {
    report();
    throw;
  }
  report();
  return CUDA_SUCCESS;
}

Result cuGraphExecNodeSetParams(Handle execHandle, Handle nodeHandle, NodeParameters* parameters) {
  Call call(Needs::kInit);
  require(parameters != nullptr);
  Object& exec = call.find(execHandle, Kind::kExec);
  uint32_t node = call.find(nodeHandle, Kind::kNode).id;
  if (parameters->type == NodeParameters::kKernel) {
    updateKernel(call, exec, node, parameters->kernel);
    return CUDA_SUCCESS;
  }
  std::string description = describeNode(call, *parameters);
  if (parameters->type == NodeParameters::kChild) {
    require(parameters->child.ownership == 0);
    frames::cuGraphExecChildGraphNodeSetParams frame{exec.id, node,
                                                     load<uint32_t>(description.data())};
    check(updateFromGraph(call, exec, node, frame.child, frame).result);
  } else {
    frames::yoUpdateNode frame{exec.id, node, parameters->type, Bytes::ofAll(description), {}};
    call.postIfAccepted(exec, frame, frame);
  }
  noteNode(call, exec.state<ExecState>(), *parameters);
  return CUDA_SUCCESS;
}

Result cuGraphLaunch(Handle execHandle, Handle streamHandle) {
  Call call(Needs::kInit);
  shareWithGraph(call);
  Object& exec = call.find(execHandle, Kind::kExec);
  auto& state = exec.state<ExecState>();
  Stream& stream = call.submitTo(streamHandle);
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  checkMemoryNodes(call.session, state);
  if (!state.holdings.recordedEvents.empty()) announceRecords(call, state);
  LaunchWatch watch(call.session, state.holdings);
  call.session.callbacks.noteGraphLaunch();
  call.session.graphLaunchedAt = ++call.session.workMark;
  call.postIfAccepted(exec, frames::cuGraphLaunch{exec.id, stream.id},
                      frames::cuGraphLaunch{exec.id, 0});
  watch.keepUntilItEnds(call, stream);
  runMemoryNodes(call.session, state);
  if (!state.userObjects.empty()) holdForLaunch(call, state, stream);
  blockIfAsked(call, stream);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
