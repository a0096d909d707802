#include "api/libraries.h"

#include "api/files.h"
#include "api/modules.h"
#include "driver_api.h"

namespace yonder {
namespace {

// In place of an attribute's number.
constexpr int32_t kCacheConfig = -1;

// By the id of their context.
using Twins = std::map<uint64_t, uint32_t>;

struct LibraryState : ObjectState {
  uint64_t instanceFor = 0;
  Twins twins;
  std::vector<uint64_t> layout;
  JitOptions options;
};

struct KernelState : ObjectState {
  std::string name;
  uint32_t original = 0;
  Twins twins;
  std::map<int32_t, int32_t> settings;
};

Object& kernelNamed(Call& call, uint32_t library, const char* name) {
  frames::cuLibraryGetKernel frame{0, library, Bytes::ofCString(name)};
  Object& kernel =
      call.findExact(call.createOnce(frame, frame.kernel, Kind::kKernel, library), Kind::kKernel);
  kernel.state<KernelState>().name = name;
  return kernel;
}

void applySetting(Call& call, uint32_t kernel, int32_t attribute, int32_t value) {
  if (attribute == kCacheConfig) {
    frames::cuKernelSetCacheConfig frame{kernel, value, 0};
    call.set(kernel, frame, frame.config);
  } else {
    frames::cuKernelSetAttribute frame{attribute, value, kernel, 0};
    call.set(kernel, frame, frame.setting);
  }
}

Result setKernel(Handle handle, int32_t attribute, int32_t value, int32_t device) {
  Call call(Needs::kInit);
  Object& kernel = call.findExact(handle, Kind::kKernel);
  requireDevice(device);
  applySetting(call, kernel.id, attribute, value);
  auto& state = kernel.state<KernelState>();
  state.settings[attribute] = value;
  for (auto [context, twin] : Twins(state.twins)) applySetting(call, twin, attribute, value);
  return CUDA_SUCCESS;
}

void unload(Call& call, uint32_t library) {
  call.append(frames::cuLibraryUnload{library});
  call.forget(library);
}

Object& libraryInstance(Call& call, Object& library, uint64_t contextId) {
  auto& state = library.state<LibraryState>();
  if (state.instanceFor == 0) state.instanceFor = contextId;
  if (state.instanceFor == contextId) return library;
  if (!state.twins.contains(contextId)) {
    call.hold(frames::yoStageCopy{library.id});
    frames::yoLoadLibrary frame{0, Bytes::ofAll(state.layout), state.options.bytes()};
    call.createAwaited(frame, frame.library, Kind::kLibrary, 0);
    // Another thread may have made one meanwhile.
    if (!state.twins.try_emplace(contextId, frame.library).second) unload(call, frame.library);
  }
  return call.session.objects.at(state.twins.at(contextId));
}

// The library's own options only describe the program's memory, which the worker does not share.
Result loadLibrary(Handle* library, const Image& image, const JitOptions& options) {
  Call call(Needs::kInit);
  require(library != nullptr);
  *library = loadImage(call, image, [&](const std::vector<uint64_t>& layout) {
    frames::yoLoadLibrary frame{0, Bytes::ofAll(layout), options.bytes()};
    Handle loaded = createWithOptions(call, frame, frame.library, Kind::kLibrary, options);
    auto& state = call.session.objects.at(frame.library).state<LibraryState>();
    state.layout = layout;
    state.options = options;
    return loaded;
  });
  return CUDA_SUCCESS;
}

}  // namespace

Object& findInstance(Call& call, Object& object, uint64_t contextId) {
  if (object.kind == Kind::kLibrary) return libraryInstance(call, object, contextId);
  Objects& objects = call.session.objects;
  auto& state = object.state<KernelState>();
  if (auto twin = state.twins.find(contextId); twin != state.twins.end()) {
    return objects.at(twin->second);
  }
  uint32_t library = libraryInstance(call, objects.at(object.owner), contextId).id;
  Object& instance =
      library == object.owner ? object : kernelNamed(call, library, state.name.c_str());
  if (&instance != &object) {
    instance.state<KernelState>().original = object.id;
    for (auto [attribute, value] : state.settings)
      applySetting(call, instance.id, attribute, value);
    state.twins[contextId] = instance.id;
  }
  static_cast<Function&>(instance).instanceFor = contextId;
  return instance;
}

uint32_t originalOf(Object& kernel) {
  uint32_t original = kernel.state<KernelState>().original;
  return original != 0 ? original : kernel.id;
}

void dropInstances(Call& call, uint64_t contextId) {
  Objects& objects = call.session.objects;
  std::vector<uint32_t> dropped;
  for (uint32_t id : objects.idsOf(Kind::kLibrary)) {
    auto twin = objects.at(id).state<LibraryState>().twins.extract(contextId);
    if (twin.empty()) continue;
    dropped.push_back(twin.mapped());
    for (uint32_t child : objects.at(id).children) {
      Object& kernel = objects.at(child);
      if (kernel.kind == Kind::kKernel) kernel.state<KernelState>().twins.erase(contextId);
    }
  }
  for (uint32_t twin : dropped) unload(call, twin);
}

namespace api {

Result cuLibraryLoadData(Handle* library, const void* image, int32_t* options, void** values,
                         uint32_t count, int32_t*, void**, uint32_t) {
  require(image != nullptr);
  return loadLibrary(library, Image::at(image), {count, options, values});
}

Result cuLibraryLoadFromFile(Handle* library, const char* path, int32_t* options, void** values,
                             uint32_t count, int32_t*, void**, uint32_t) {
  std::string bytes = readFile(path);
  return loadLibrary(library, {0, {Bytes::ofAll(bytes)}}, {count, options, values});
}

Result cuLibraryUnload(Handle handle) {
  Call call(Needs::kInit);
  Object& library = call.findExact(handle, Kind::kLibrary);
  for (auto [context, twin] : library.state<LibraryState>().twins) unload(call, twin);
  unload(call, library.id);
  return CUDA_SUCCESS;
}

Result cuLibraryGetKernel(Handle* kernel, Handle library, const char* name) {
  Call call(Needs::kInit);
  require(kernel != nullptr && name != nullptr);
  uint32_t id = call.findExact(library, Kind::kLibrary).id;
  *kernel = call.session.objects.handleOf(kernelNamed(call, id, name).id);
  return CUDA_SUCCESS;
}

Result cuLibraryGetKernelCount(uint32_t* count, Handle library) {
  Call call(Needs::kInit);
  require(count != nullptr);
  uint32_t id = call.findExact(library, Kind::kLibrary).id;
  call.ask(id, frames::cuLibraryGetKernelCount{id}).read(0, count);
  return CUDA_SUCCESS;
}

Result cuLibraryEnumerateKernels(Handle* kernels, uint32_t count, Handle library) {
  Call call(Needs::kInit);
  require(kernels != nullptr);
  uint32_t id = call.findExact(library, Kind::kLibrary).id;
  for (Reply names = call.ask(id, frames::yoListKernels{id}); count > 0 && names.hasNext();
       count--) {
    std::string name(names.nextString());
    *kernels++ = call.session.objects.handleOf(kernelNamed(call, id, name.c_str()).id);
  }
  return CUDA_SUCCESS;
}

Result cuKernelGetLibrary(Handle* library, Handle kernel) {
  Call call(Needs::kInit);
  require(library != nullptr);
  *library = call.session.objects.handleOf(call.findExact(kernel, Kind::kKernel).owner);
  return CUDA_SUCCESS;
}

Result cuKernelSetAttribute(int32_t attribute, int32_t setting, Handle kernel, int32_t device) {
  require(attribute != kCacheConfig);
  return setKernel(kernel, attribute, setting, device);
}

Result cuKernelSetCacheConfig(Handle kernel, int32_t config, int32_t device) {
  return setKernel(kernel, kCacheConfig, config, device);
}

}  // namespace api
}  // namespace yonder
