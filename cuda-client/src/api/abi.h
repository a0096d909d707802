// The driver's structures that the client looks into, so that the build needs no CUDA toolkit.
#pragma once

#include <array>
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

struct DeviceLaunch {
  Handle function;
  LaunchShape shape;
  Handle stream;
  void** parameters;
};

struct MemoryOperation {
  enum Type : uint32_t { kWait32 = 1, kWrite32, kFlush, kWait64, kWrite64, kBarrier };

  Type type;
  uint32_t barrierFlags;
  uint64_t address;
  uint64_t value;
  uint32_t flags;
  uint32_t padding[5];
};

struct DeviceProperties {
  int32_t values[14];
};

struct Affinity {
  int32_t type;
  uint32_t multiprocessors;
};

struct ContextParameters {
  const Affinity* affinities;
  int32_t affinityCount;
  const void* graphics;
};

struct Resource {
  int32_t type;
  char internal[92];
  std::array<uint32_t, 3> multiprocessors;
  char padding[36];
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
  Copy3D box;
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

struct AllocationNodeParameters {
  struct Pool {
    int32_t type, handleTypes, locationType, locationId;
    uint64_t rest[9];
  };

  Pool pool;
  const AccessDescription* access;
  uint64_t accessCount, size, address;
};

struct BatchNodeParameters {
  Handle context;
  uint32_t count;
  const MemoryOperation* operations;
  uint32_t flags;
};

struct ConditionalNodeParameters {
  uint64_t condition;
  uint32_t type, count;
  Handle* bodies;
  Handle context;
};

struct NodeParameters {
  enum Type : uint32_t {
    kKernel,
    kCopy,
    kFill,
    kHost,
    kChild,
    kEmpty,
    kWaitEvent,
    kRecordEvent,
    kAllocation = 10,
    kFree,
    kBatch,
    kConditional
  };

  Type type;
  int32_t reserved[3];
  union {
    int64_t padding[30];
    KernelNodeParameters kernel;
    CopyNodeParameters copy;
    FillNodeParameters fill;
    HostNodeParameters host;
    ChildNodeParameters child;
    Handle event;
    AllocationNodeParameters allocation;
    uint64_t freed;
    BatchNodeParameters batch;
    ConditionalNodeParameters conditional;
  };
};

struct InstantiateParameters {
  uint64_t flags;
  Handle uploadStream;
  Handle errorNode;
  int32_t result;
};

struct UpdateResult {
  int32_t result;
  Handle node;
  Handle fromNode;
};

}  // namespace yonder
