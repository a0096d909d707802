// Kernel launches. The first of each shape is awaited until the driver accepts it, so that a bad
// one fails at its own call; the rest are posted.
#include "api/attributes.h"
#include "api/kernel_call.h"
#include "api/libraries.h"
#include "api/modules.h"
#include "api/streams.h"
#include "driver_api.h"
#include "memory/exposure.h"
#include "session/waits.h"

namespace yonder {
namespace {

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
    if (attribute.id == kAttributeCooperative && attribute.value[0] != 0) return kernelCall;
    if (attribute.id == kAttributeCluster) std::copy_n(attribute.value, 3, cluster.begin());
  }
  for (int dimension = 0; dimension < 3; dimension++) {
    kernelCall.shape.grid[dimension] %= std::max(cluster[dimension], 1U);
  }
  return kernelCall;
}

// A kernel is launched in its stream's context, which need not be the current one.
Function& functionFor(Call& call, Handle handle, Handle stream) {
  Object& object = call.findExact(handle, Kind::kFunction);
  if (object.kind != Kind::kKernel) return static_cast<Function&>(object);
  uint32_t context = contextOf(call.findStream(stream));
  return static_cast<Function&>(instanceIn(call, object, context));
}

// Notes the events that the launch records, and gives the attribute that asks for a device's node.
const LaunchAttribute* noteOutputs(Call& call, Stream& stream, const LaunchConfig& config) {
  const LaunchAttribute* updatable = nullptr;
  for (const LaunchAttribute& given : std::span(config.attributes, config.attributeCount)) {
    if (given.id == kAttributeDeviceUpdatable && given.value[0] != 0) updatable = &given;
    if (!holdsEvent(given.id) || load<Handle>(given.value) == nullptr) continue;
    // It completes before the kernel does, so it says nothing of the stream's work.
    Event& event = call.findEvent(load<Handle>(given.value));
    event.recordedByGraph = true;
    event.capture = stream.capture;
    event.afterCallback = stream.afterCallback;
  }
  return updatable;
}

Result launchCooperatively(const DeviceLaunch& launch) {
  LaunchAttribute cooperative{kAttributeCooperative, 0, {1}};
  LaunchConfig config{launch.shape, launch.stream, &cooperative, 1};
  return api::cuLaunchKernelEx(&config, launch.function, launch.parameters, nullptr);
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
  Function& function = functionFor(call, handle, config->stream);
  KernelCall launch{function.id, 0, config->shape, 0};
  Bytes arguments = gatherArguments(call, function, launch, parameters, extra);
  std::span<const LaunchAttribute> attributes = cleanAttributes(call, *config);
  Stream& stream = call.submitTo(config->stream);
  shareWithKernel(call, &stream, arguments, describe(call, function).parameters);

  frames::yoLaunch frame{stream.id, Bytes::of(launch), Bytes::ofAll(attributes), arguments};
  if (const LaunchAttribute* updatable = noteOutputs(call, stream, *config)) {
    giveDeviceNode(call.await(frame), updatable->value);
    return CUDA_SUCCESS;
  }
  KernelCall shape = withoutGrid(call, function, launch, attributes);
  shape.unused = arguments.size;
  call.postIfAccepted(function, frame,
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

Result cuLaunchCooperativeKernel(Handle function, uint32_t gridX, uint32_t gridY, uint32_t gridZ,
                                 uint32_t blockX, uint32_t blockY, uint32_t blockZ,
                                 uint32_t sharedBytes, Handle stream, void** parameters) {
  DeviceLaunch launch{
      function, {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes}, stream, parameters};
  return launchCooperatively(launch);
}

// The lease has one device, so there is nothing to wait for across devices.
Result cuLaunchCooperativeKernelMultiDevice(const DeviceLaunch* launches, uint32_t count,
                                            uint32_t flags) {
  constexpr uint32_t kAllFlags = 3;
  require(launches != nullptr && count > 0 && flags <= kAllFlags);
  return count == 1 ? launchCooperatively(*launches) : CUDA_ERROR_INVALID_DEVICE;
}

Result cuTensorMapReplaceAddress(const void* map, uint64_t address) {
  constexpr int32_t kMapBytes = 128;
  Call call(Needs::kContext);
  Reply reply =
      call.ask(0, frames::cuTensorMapReplaceAddress{structureAt(map, kMapBytes), address});
  readStructure(reply, 0, pointerTo(addressOf(map)), kMapBytes);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
