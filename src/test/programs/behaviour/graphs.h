// What the programs about graphs share.
#pragma once

#include "cases.h"

struct Graph : Owned<CUgraph> {
  Graph() { CHECK(cuGraphCreate(&handle_, 0)); }
  Graph(CUstream stream, const std::function<void()>& work,
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    CHECK(cuStreamBeginCapture(stream, mode));
    Attempt(work);
    CHECK(cuStreamEndCapture(stream, &handle_));
  }
  ~Graph() { cuGraphDestroy(handle_); }
};

inline void Run(CUgraphExec exec, CUstream stream) {
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));
}

inline CUstreamCaptureStatus StatusOf(CUstream stream) {
  CUstreamCaptureStatus status;
  CHECK(cuStreamIsCapturing(stream, &status));
  return status;
}

inline std::vector<CUgraphNode> List(decltype(&cuGraphGetNodes) list, CUgraph graph) {
  size_t count = 0;
  CHECK(list(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) CHECK(list(graph, nodes.data(), &count));
  return nodes;
}

inline CUgraphNodeType TypeOf(CUgraphNode node) {
  CUgraphNodeType type;
  CHECK(cuGraphNodeGetType(node, &type));
  return type;
}

inline CUgraphNode Append(CUgraph graph, CUgraphNode after, CUgraphNodeParams parameters) {
  CUgraphNode node = nullptr;
  CHECK(
      cuGraphAddNode(&node, graph, after ? &after : nullptr, nullptr, after ? 1 : 0, &parameters));
  EXPECT_EQ(TypeOf(node), parameters.type);
  return node;
}

template <class Parameters>
void SetKernel(Parameters& parameters, CUfunction function, void** arguments) {
  parameters.func = function;
  parameters.gridDimX = parameters.gridDimY = parameters.gridDimZ = 1;
  parameters.blockDimX = 32;
  parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.kernelParams = arguments;
}
