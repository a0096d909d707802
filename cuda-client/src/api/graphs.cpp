// Graphs as wholes, and their edges.
#include "api/files.h"
#include "api/graph_state.h"
#include "api/nodes.h"
#include "driver_api.h"

namespace yonder {
namespace {

template <class Frame>
NodeList list(Call& call, uint32_t graph, Listing listing, uint32_t about) {
  Objects& objects = call.session.objects;
  std::vector<uint32_t> fresh;
  while (true) {
    Reply reply =
        call.await(Frame{graph, static_cast<uint32_t>(listing), about, Bytes::ofAll(fresh)});
    uint64_t needed = reply.next();
    if (needed <= fresh.size()) {
      for (uint32_t unused : std::span(fresh).subspan(needed)) call.forget(unused);
      NodeList listed;
      while (reply.hasNext()) {
        listed.nodes.push_back(objects.handleOf(reply.next()));
        listed.edges.push_back({reply.next()});
      }
      return listed;
    }
    while (fresh.size() < needed) fresh.push_back(objects.create(Kind::kNode, graph).id);
  }
}

}  // namespace

NodeList listNodes(Call& call, uint32_t graph, Listing listing, uint32_t about) {
  return listing < Listing::kDependencies
             ? list<frames::yoListNodes>(call, graph, listing, about)
             : list<frames::yoListRelatedNodes>(call, graph, listing, about);
}

std::vector<uint32_t> nodeIds(Call& call, const Handle* nodes, uint64_t count) {
  require(nodes != nullptr || count == 0);
  std::vector<uint32_t> ids;
  for (Handle node : std::span(nodes, count)) ids.push_back(call.find(node, Kind::kNode).id);
  return ids;
}

namespace api {
namespace {

// With no array, only counts. An array's spare entries are cleared.
Result giveList(NodeList listed, Handle* nodes, EdgeData* edges, uint64_t* count) {
  require(count != nullptr && (nodes != nullptr || edges == nullptr));
  uint64_t found = listed.nodes.size();
  if (nodes != nullptr) {
    found = std::min(found, *count);
    listed.nodes.resize(*count);
    listed.edges.resize(*count);
    if (edges == nullptr && std::ranges::any_of(listed.edges, &EdgeData::bits)) {
      return CUDA_ERROR_LOSSY_QUERY;
    }
    std::ranges::copy(listed.nodes, nodes);
    if (edges != nullptr) std::ranges::copy(listed.edges, edges);
  }
  *count = found;
  return CUDA_SUCCESS;
}

NodeList listGraph(Handle graph, Listing listing) {
  Call call(Needs::kInit);
  return listNodes(call, call.find(graph, Kind::kGraph).id, listing, 0);
}

NodeList listAround(Handle handle, Listing listing) {
  Call call(Needs::kInit);
  const Object& node = call.find(handle, Kind::kNode);
  return listNodes(call, node.owner, listing, node.id);
}

void requireNoMemoryNodes(Call& call, uint32_t graphOrNode) {
  if (graphStateOf(call, graphOrNode).holdings.hasMemoryNodes()) fail(CUDA_ERROR_NOT_SUPPORTED);
}

Result changeEdges(Handle graph, bool add, const Handle* from, const Handle* to,
                   const EdgeData* edges, uint64_t count) {
  Call call(Needs::kInit);
  uint32_t id = call.find(graph, Kind::kGraph).id;
  if (count == 0) return CUDA_SUCCESS;
  if (!add) requireNoMemoryNodes(call, id);
  std::vector<uint32_t> starts = nodeIds(call, from, count);
  std::vector<uint32_t> ends = nodeIds(call, to, count);
  call.await(frames::yoChangeEdges{id, add, Bytes::ofAll(starts), Bytes::ofAll(ends),
                                   edgeBytes(edges, count)});
  return CUDA_SUCCESS;
}

}  // namespace

Result cuGraphDestroy(Handle handle) {
  Call call(Needs::kInit);
  const Object& graph = call.find(handle, Kind::kGraph);
  uint32_t id = graph.id;
  require(graph.owner == 0);
  if (std::ranges::any_of(call.session.captures,
                          [&](const auto& capture) { return capture->graph == id; })) {
    return CUDA_ERROR_ILLEGAL_STATE;
  }
  call.post(frames::cuGraphDestroy{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Result cuGraphClone(Handle* clone, Handle original) {
  Call call(Needs::kInit);
  require(clone != nullptr);
  frames::cuGraphClone frame{0, call.find(original, Kind::kGraph).id};
  requireNoMemoryNodes(call, frame.original);
  *clone = call.createAwaited(frame, frame.clone, Kind::kGraph, 0);
  inherit(call, graphStateOf(call, frame.clone), graphStateOf(call, frame.original));
  return CUDA_SUCCESS;
}

Result cuGraphNodeFindInClone(Handle* node, Handle original, Handle clone) {
  Call call(Needs::kInit);
  require(node != nullptr);
  *node = listNodes(call, call.find(clone, Kind::kGraph).id, Listing::kInClone,
                    call.find(original, Kind::kNode).id)
              .nodes.at(0);
  return CUDA_SUCCESS;
}

Result cuGraphDestroyNode(Handle node) {
  Call call(Needs::kInit);
  uint32_t id = call.find(node, Kind::kNode).id;
  requireNoMemoryNodes(call, id);
  call.await(frames::cuGraphDestroyNode{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Result cuGraphDebugDotPrint(Handle graph, const char* path, uint32_t flags) {
  Call call(Needs::kInit);
  writeFile(path,
            call.awaitPieces(frames::yoPrintGraph{call.find(graph, Kind::kGraph).id, flags, 0}));
  return CUDA_SUCCESS;
}

Result cuGraphGetNodes(Handle graph, Handle* nodes, uint64_t* count) {
  return giveList(listGraph(graph, Listing::kAll), nodes, nullptr, count);
}

Result cuGraphGetRootNodes(Handle graph, Handle* nodes, uint64_t* count) {
  return giveList(listGraph(graph, Listing::kRoots), nodes, nullptr, count);
}

Result cuGraphGetEdges_v2(Handle graph, Handle* from, Handle* to, EdgeData* edges,
                          uint64_t* count) {
  NodeList both = listGraph(graph, Listing::kEdges);
  require(count != nullptr && (from == nullptr) == (to == nullptr));
  NodeList ends[2];
  for (size_t index = 0; index < both.nodes.size(); index++) {
    ends[index % 2].nodes.push_back(both.nodes[index]);
    ends[index % 2].edges.push_back(both.edges[index]);
  }
  uint64_t room = *count;
  check(giveList(ends[0], from, edges, &room));
  return giveList(ends[1], to, edges, count);
}

Result cuGraphGetEdges(Handle graph, Handle* from, Handle* to, uint64_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

Result cuGraphNodeGetDependencies_v2(Handle node, Handle* nodes, EdgeData* edges, uint64_t* count) {
  return giveList(listAround(node, Listing::kDependencies), nodes, edges, count);
}

Result cuGraphNodeGetDependencies(Handle node, Handle* nodes, uint64_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

Result cuGraphNodeGetDependentNodes_v2(Handle node, Handle* nodes, EdgeData* edges,
                                       uint64_t* count) {
  return giveList(listAround(node, Listing::kDependents), nodes, edges, count);
}

Result cuGraphNodeGetDependentNodes(Handle node, Handle* nodes, uint64_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

Result cuGraphAddDependencies_v2(Handle graph, const Handle* from, const Handle* to,
                                 const EdgeData* edges, uint64_t count) {
  return changeEdges(graph, true, from, to, edges, count);
}

Result cuGraphAddDependencies(Handle graph, const Handle* from, const Handle* to, uint64_t count) {
  return changeEdges(graph, true, from, to, nullptr, count);
}

Result cuGraphRemoveDependencies_v2(Handle graph, const Handle* from, const Handle* to,
                                    const EdgeData* edges, uint64_t count) {
  return changeEdges(graph, false, from, to, edges, count);
}

Result cuGraphRemoveDependencies(Handle graph, const Handle* from, const Handle* to,
                                 uint64_t count) {
  return changeEdges(graph, false, from, to, nullptr, count);
}

}  // namespace api
}  // namespace yonder
