// Kernel launches. The first of each shape is awaited until the driver accepts it, so that a bad
// one fails at its own call; the rest are posted.
#include "api/kernel_call.h"
#include "api/modules.h"
#include "driver_api.h"
#include "memory/exposure.h"
#include "session/waits.h"

namespace yonder {
namespace {

enum AttributeId : int32_t { kIgnore = 0, kCooperative = 2, kClusterDimension = 4 };

// The bytes of each attribute's value; the rest of its union is garbage. -1 marks those that hold
// an event or a node.
constexpr int kAttributeBytes[] = {0, 28, 4, 4, 12, 4, 4, -1, 4, 2, 4, 12, -1, -1, 4, -1, 4};

std::span<const LaunchAttribute> cleanAttributes(Session& session, const LaunchConfig& config) {
  require(config.attributeCount == 0 || config.attributes != nullptr);
  std::vector<LaunchAttribute>& clean = session.scratchAttributes;
  clean.clear();
  for (const LaunchAttribute& given : std::span(config.attributes, config.attributeCount)) {
    require(static_cast<size_t>(given.id) < std::size(kAttributeBytes));
    if (kAttributeBytes[given.id] < 0) refuse("with launch attribute " + std::to_string(given.id));
    if (given.id == kIgnore) continue;
    clean.push_back({given.id, 0, {}});
    std::memcpy(clean.back().value, given.value, kAttributeBytes[given.id]);
  }
  return clean;
}

Bytes packedArguments(void** extra) {
  constexpr uint64_t kBufferPointer = 1;
  constexpr uint64_t kBufferSize = 2;
  constexpr size_t kMaxBytes = 32 << 10;
  Bytes arguments;
  for (; *extra != nullptr; extra += 2) {
    uint64_t key = addressOf(extra[0]);
    require(key == kBufferPointer || (key == kBufferSize && extra[1] != nullptr));
    if (key == kBufferPointer) arguments.data = extra[1];
    if (key == kBufferSize) arguments.size = load<size_t>(extra[1]);
  }
  require(arguments.size <= kMaxBytes && (arguments.data != nullptr || arguments.size == 0));
  return arguments;
}

// The grid is checked locally, so a shape keeps only whether it divides into clusters.
KernelCall withoutGrid(Call& call, Function& function, KernelCall kernelCall,
                       std::span<const LaunchAttribute> attributes) {
  std::array<uint32_t, 3> cluster = describe(call, function).cluster;
  for (const LaunchAttribute& attribute : attributes) {
    // All of a cooperative grid must fit the device at once, which only the driver can judge.
    if (attribute.id == kCooperative && attribute.value[0] != 0) return kernelCall;
    if (attribute.id == kClusterDimension) std::copy_n(attribute.value, 3, cluster.begin());
  }
  for (int dimension = 0; dimension < 3; dimension++) {
    kernelCall.shape.grid[dimension] %= std::max(cluster[dimension], 1U);
  }
  return kernelCall;
}

}  // namespace

Bytes gatherArguments(Call& call, Function& function, KernelCall& kernelCall, void** parameters,
                      void** extra) {
  const Function::Description& description = describe(call, function);
  for (int dimension = 0; dimension < 3; dimension++) {
    uint32_t size = kernelCall.shape.grid[dimension];
    require(size > 0 && size <= call.session.facts.maxGridSize(dimension));
  }
  require(parameters == nullptr || extra == nullptr);
  if (extra != nullptr && !description.parameters.empty()) {
    kernelCall.packed = 1;
    return packedArguments(extra);
  }
  if (parameters == nullptr) {
    require(description.parameters.empty());
    return {};
  }
  std::vector<char>& buffer = call.session.scratchArguments;
  buffer.assign(description.argumentBytes, 0);
  for (const auto& [offset, size] : description.parameters) {
    std::memcpy(buffer.data() + offset, *parameters++, size);
  }
  return Bytes::ofAll(buffer);
}

namespace api {

Result cuLaunchKernelEx(const LaunchConfig* config, Handle handle, void** parameters,
                        void** extra) {
  Call call(Needs::kInit);
  require(config != nullptr);
  Function& function = call.findFunction(handle);
  KernelCall launch{function.id, 0, config->shape, 0};
  Bytes arguments = gatherArguments(call, function, launch, parameters, extra);
  std::span<const LaunchAttribute> attributes = cleanAttributes(call.session, *config);
  Stream& stream = call.submitTo(config->stream);
  shareWithKernel(call, &stream, arguments, describe(call, function).parameters);

  KernelCall shape = withoutGrid(call, function, launch, attributes);
  shape.unused = arguments.size;
  call.postIfAccepted(
      function, frames::yoLaunch{stream.id, Bytes::of(launch), Bytes::ofAll(attributes), arguments},
      frames::yoLaunch{0, Bytes::of(shape), Bytes::ofAll(attributes), {}});
  blockIfAsked(call, stream);
  return CUDA_SUCCESS;
}

Result cuLaunchKernel(Handle function, uint32_t gridX, uint32_t gridY, uint32_t gridZ,
                      uint32_t blockX, uint32_t blockY, uint32_t blockZ, uint32_t sharedBytes,
                      Handle stream, void** parameters, void** extra) {
  LaunchConfig config{
      {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes}, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}

Result cuOccupancyMaxActiveClusters(int32_t* clusters, Handle handle, const LaunchConfig* config) {
  Call call(Needs::kInit);
  require(clusters != nullptr && config != nullptr);
  KernelCall launch{call.findFunction(handle).id, 0, config->shape, 0};
  Bytes attributes = Bytes::ofAll(cleanAttributes(call.session, *config));
  call.ask(launch.function, frames::yoMaxActiveClusters{Bytes::of(launch), attributes})
      .read(0, clusters);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
