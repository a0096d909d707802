// The driver's structures that the client looks into, so that the build needs no CUDA toolkit.
#pragma once

#include <cstdint>

#include "api/memory_abi.h"
#include "results.h"

namespace yonder {

constexpr int kDriverVersion = 13000;
constexpr uint64_t kStreamPerThread = 2;
constexpr uint32_t kStreamNonBlocking = 1;

struct Uuid {
  uint8_t bytes[16];
};

struct EdgeData {
  uint64_t bits;
};

struct LaunchAttribute {
  int32_t id;
  uint32_t padding;
  uint32_t value[16];
};

struct LaunchShape {
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t sharedBytes;
};

struct LaunchConfig {
  LaunchShape shape;
  Handle stream;
  const LaunchAttribute* attributes;
  uint32_t attributeCount;
};

struct KernelNodeParameters {
  Handle function;
  LaunchShape shape;
  void** parameters;
  void** extra;
  Handle kernel;
  Handle context;
};

struct CopyNodeParameters {
  int32_t flags;
  Handle context;
  CopySide source, destination;
  uint64_t width, height, depth;
};

struct FillNodeParameters {
  uint64_t destination, pitch;
  uint32_t value, elementBytes;
  uint64_t width, height;
  Handle context;
};

struct HostNodeParameters {
  void (*function)(void*);
  void* data;
};

struct ChildNodeParameters {
  Handle graph;
  int32_t ownership;
};

struct NodeParameters {
  enum Type : uint32_t { kKernel, kCopy, kFill, kHost, kChild, kEmpty };

  Type type;
  int32_t reserved[3];
  union {
    KernelNodeParameters kernel;
    CopyNodeParameters copy;
    FillNodeParameters fill;
    HostNodeParameters host;
    ChildNodeParameters child;
    int64_t padding[30];
  };
};

}  // namespace yonder
