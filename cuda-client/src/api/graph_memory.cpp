#include "api/graph_memory.h"

#include "driver_api.h"
#include "session/waits.h"

namespace yonder {
namespace {

using Allocation = std::shared_ptr<GraphAllocation>;

// Giving memory back takes a wait for the whole device, so this much may be put off.
constexpr uint64_t kUnusedBytes = 256 << 20;
constexpr int32_t kPinnedType = 1;
constexpr int32_t kOnDevice = 1;

struct Amount {
  void add(uint64_t bytes) { highest = std::max(highest, now += bytes); }

  uint64_t now = 0;
  uint64_t highest = 0;
};

// Under the session's lock.
struct GraphMemory {
  // The newest at each address, and those that a launch has allocated and nothing has freed.
  std::map<uint64_t, std::weak_ptr<GraphAllocation>> known;
  std::map<uint64_t, Allocation> live;
  // What graphs and the program hold, and that with what is still to be given back.
  Amount used;
  Amount reserved;
  std::vector<DeviceRegion> unused;
};

void giveBackUnused(Call& call) {
  auto& memory = call.session.part<GraphMemory>();
  if (memory.unused.empty()) return;
  freeWhenIdle(call, [&memory, unused = std::exchange(memory.unused, {})](Call& later) {
    DeviceMemory& device = later.session.device;
    for (const DeviceRegion& block : unused) {
      memory.reserved.now -= block.size;
      // It may have ended with its context.
      const DeviceRegion* region = device.find(block.address);
      if (region == nullptr || region->bufferId != block.bufferId) continue;
      memory.known.erase(block.address);
      device.remove(block.address, block.size);
      device.free(later, block);
    }
  });
}

}  // namespace

struct GraphAllocation::Block : DeviceRegion {
  Block(Call& call, uint64_t size)
      : DeviceRegion(*call.session.device.find(call.session.device.allocate(call, size))),
        memory(call.session.part<GraphMemory>()) {
    memory.used.add(size);
    memory.reserved.add(size);
  }

  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    memory.used.now -= size;
    memory.unused.push_back(*this);
  }

  GraphMemory& memory;
};

namespace {

Allocation find(Session& session, uint64_t address) {
  const auto& known = session.part<GraphMemory>().known;
  const DeviceRegion* region = session.device.find(address);
  Allocation allocation = known.contains(address) ? known.at(address).lock() : nullptr;
  return allocation && region != nullptr && region->bufferId == allocation->block->bufferId
             ? allocation
             : nullptr;
}

// Takes the closest fit from the allocations that are known to be freed before it.
std::shared_ptr<GraphAllocation::Block> takeBlock(Call& call, std::vector<Allocation>& freed,
                                                  uint64_t size) {
  auto waste = [&](const Allocation& each) { return each->block->size - size; };
  auto best = std::ranges::min_element(freed, {}, waste);
  if (best != freed.end() && waste(*best) <= size &&
      find(call.session, (*best)->block->address) == *best) {
    auto block = (*best)->block;
    freed.erase(best);
    return block;
  }
  const auto& memory = call.session.part<GraphMemory>();
  if (memory.reserved.now - memory.used.now > kUnusedBytes) giveBackUnused(call);
  return std::make_shared<GraphAllocation::Block>(call, size);
}

void addAllocation(Call& call, uint32_t graph, AllocationNodeParameters& parameters,
                   std::vector<Allocation>& freed, const std::function<uint32_t()>& addEmpty) {
  const auto& pool = parameters.pool;
  require(parameters.size > 0 && pool.type == kPinnedType && pool.locationType == kOnDevice);
  require(parameters.accessCount == 0 || parameters.access != nullptr);
  requireDevice(pool.locationId);
  if (pool.handleTypes != 0) fail(CUDA_ERROR_NOT_SUPPORTED);
  auto allocation = std::make_shared<GraphAllocation>();
  allocation->access.assign(parameters.access, parameters.access + parameters.accessCount);
  allocation->block = takeBlock(call, freed, parameters.size);
  call.session.objects.at(addEmpty()).state<NodeState>().allocation = allocation;
  parameters.address = allocation->block->address;
  allocation->parameters = parameters;
  allocation->parameters.access = allocation->access.empty() ? nullptr : allocation->access.data();
  call.session.part<GraphMemory>().known[parameters.address] = allocation;
  graphStateOf(call, graph).holdings.allocated.insert(allocation);
}

Allocation addFree(Call& call, uint32_t graph, uint64_t address,
                   const std::function<uint32_t()>& addEmpty) {
  Holdings& holdings = graphStateOf(call, graph).holdings;
  Allocation allocation = find(call.session, address);
  require(allocation && !allocation->freedByItsGraph && !holdings.freed.contains(allocation));
  bool isOwn = holdings.allocated.contains(allocation);
  require(!isOwn || !allocation->freedByAnother);
  auto& node = call.session.objects.at(addEmpty()).state<NodeState>();
  node.allocation = allocation;
  node.frees = true;
  (isOwn ? allocation->freedByItsGraph : allocation->freedByAnother) = true;
  holdings.freed.insert(allocation);
  return allocation;
}

uint32_t captureEmptyNode(Call& call, uint32_t graph, uint32_t stream) {
  frames::yoCaptureEmptyNode frame{0, graph, stream};
  call.createPosted(frame, frame.node, Kind::kNode, graph);
  return frame.node;
}

const NodeState& memoryNode(Call& call, Handle node, bool frees, const void* result) {
  const auto& state = call.find(node, Kind::kNode).state<NodeState>();
  require(result != nullptr && state.allocation && state.frees == frees);
  return state;
}

uint64_t& graphMemoryAttribute(Call& call, int32_t device, int32_t attribute) {
  requireDevice(device);
  require(attribute >= 0 && attribute < 4);
  auto& memory = call.session.part<GraphMemory>();
  Amount& amount = attribute < 2 ? memory.used : memory.reserved;
  return attribute % 2 == 0 ? amount.now : amount.highest;
}

}  // namespace

uint64_t captureAllocation(Call& call, Stream& stream, uint64_t size) {
  uint32_t graph = stream.capture->graph;
  AllocationNodeParameters parameters{{kPinnedType, 0, kOnDevice, 0, {}}, nullptr, 0, size, 0};
  addAllocation(call, graph, parameters, graphStateOf(call, graph).freedOnStream[stream.uniqueId],
                [&] { return captureEmptyNode(call, graph, stream.id); });
  return parameters.address;
}

void captureFree(Call& call, Stream& stream, uint64_t address) {
  uint32_t graph = stream.capture->graph;
  Allocation freed =
      addFree(call, graph, address, [&] { return captureEmptyNode(call, graph, stream.id); });
  if (freed->freedByItsGraph)
    graphStateOf(call, graph).freedOnStream[stream.uniqueId].push_back(freed);
}

bool freeGraphAllocation(Call& call, uint64_t address) {
  if (!find(call.session, address)) return false;
  require(call.session.part<GraphMemory>().live.erase(address) > 0);
  return true;
}

void addMemoryNode(Call& call, uint32_t graph, std::span<const uint32_t> dependencies,
                   NodeParameters& parameters, const std::function<uint32_t()>& addEmpty) {
  if (parameters.type == NodeParameters::kFree) {
    addFree(call, graph, parameters.freed, addEmpty);
    return;
  }
  std::vector<Allocation> freed;
  for (uint32_t dependency : dependencies) {
    const auto& node = call.session.objects.at(dependency).state<NodeState>();
    if (node.frees && node.allocation->freedByItsGraph) freed.push_back(node.allocation);
  }
  addAllocation(call, graph, parameters.allocation, freed, addEmpty);
}

void checkMemoryNodes(Session& session, const ExecState& exec) {
  constexpr uint64_t kAutoFree = 1;
  const auto& live = session.part<GraphMemory>().live;
  auto isLive = [&](const Allocation& each) {
    auto entry = live.find(each->block->address);
    return entry != live.end() && entry->second == each;
  };
  for (const Allocation& each : exec.holdings.allocated)
    require((exec.flags & kAutoFree) != 0 || !isLive(each));
  for (const Allocation& each : exec.holdings.freed) require(each->freedByItsGraph || isLive(each));
}

void runMemoryNodes(Session& session, const ExecState& exec) {
  auto& live = session.part<GraphMemory>().live;
  for (const Allocation& each : exec.holdings.allocated) {
    if (!exec.holdings.freed.contains(each)) live[each->block->address] = each;
  }
  for (const Allocation& each : exec.holdings.freed) {
    if (!each->freedByItsGraph) live.erase(each->block->address);
  }
}

namespace api {

Result cuGraphMemAllocNodeGetParams(Handle node, AllocationNodeParameters* parameters) {
  Call call(Needs::kInit);
  *parameters = memoryNode(call, node, false, parameters).allocation->parameters;
  return CUDA_SUCCESS;
}

Result cuGraphMemFreeNodeGetParams(Handle node, uint64_t* address) {
  Call call(Needs::kInit);
  *address = memoryNode(call, node, true, address).allocation->block->address;
  return CUDA_SUCCESS;
}

Result cuDeviceGetGraphMemAttribute(int32_t device, int32_t attribute, uint64_t* value) {
  Call call(Needs::kInit);
  require(value != nullptr);
  *value = graphMemoryAttribute(call, device, attribute);
  return CUDA_SUCCESS;
}

// Only a highest mark can be set, and only back to what is there now.
Result cuDeviceSetGraphMemAttribute(int32_t device, int32_t attribute, uint64_t* value) {
  Call call(Needs::kInit);
  require(value != nullptr && *value == 0 && attribute % 2 == 1);
  graphMemoryAttribute(call, device, attribute) = graphMemoryAttribute(call, device, attribute - 1);
  return CUDA_SUCCESS;
}

Result cuDeviceGraphMemTrim(int32_t device) {
  Call call(Needs::kInit);
  requireDevice(device);
  giveBackUnused(call);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
