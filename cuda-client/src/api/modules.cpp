// Loading code, and finding out what is in it.
#include "api/modules.h"

#include "api/files.h"
#include "driver_api.h"
#include "gateway/settings.h"

namespace yonder {
namespace {

constexpr uint64_t kMaxImageBytes = 1ULL << 31;

Handle loadModule(const Image& image, const JitOptions& options) {
  Call call(Needs::kContext);
  return loadImage(call, image, [&](const std::vector<uint64_t>& layout) {
    frames::yoLoadModule frame{0, Bytes::ofAll(layout), options.bytes()};
    return createWithOptions(call, frame, frame.module, Kind::kModule, options);
  });
}

Result giveName(const char** name, Handle handle, Kind kind) {
  Call call(Needs::kInit);
  require(name != nullptr);
  *name = describe(call, static_cast<Function&>(call.findExact(handle, kind))).name.c_str();
  return CUDA_SUCCESS;
}

Result giveParameter(Handle handle, Kind kind, uint64_t index, uint64_t* offset, uint64_t* size) {
  Call call(Needs::kInit);
  const auto& all = describe(call, static_cast<Function&>(call.findExact(handle, kind))).parameters;
  if (offset == nullptr || index >= all.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = all[index].offset;
  give(size, all[index].size);
  return CUDA_SUCCESS;
}

}  // namespace

std::vector<uint64_t> stage(Call& call, const Image& image) {
  constexpr uint64_t kPartAlignment = 64;
  uint64_t total = 0;
  for (Bytes part : image.parts) {
    total = roundUp(total, kPartAlignment) + std::min(part.size, kMaxImageBytes + 1);
  }
  if (total > kMaxImageBytes || image.parts[0].size == 0) fail(CUDA_ERROR_INVALID_IMAGE);
  std::vector<uint64_t> layout;
  uint64_t start = 0;
  for (Bytes part : image.parts) {
    if (image.wrapperVersion != 0) layout.push_back(layout.empty() ? image.wrapperVersion : start);
    for (uint64_t offset = 0; offset < part.size; offset += kChunkBytes) {
      Bytes chunk{static_cast<const char*>(part.data) + offset,
                  std::min(kChunkBytes, part.size - offset)};
      call.append(frames::yoStageImage{total, start + offset, chunk});
    }
    start = roundUp(start + part.size, kPartAlignment);
  }
  return layout;
}

std::optional<std::vector<uint64_t>> stageCached(Call& call, const Image& image) {
  // A smaller one is sent in less time than the round trip of a miss takes.
  constexpr uint64_t kLeastBytes = 256 << 10;
  Bytes code = image.parts[0];
  if (!call.session.usesModuleCache || image.parts.size() > 1 || code.size < kLeastBytes ||
      code.size > kMaxImageBytes) {
    return std::nullopt;
  }
  auto [low, high] = contentHash(code);
  call.hold(frames::yoStageCached{code.size, low, high});
  return std::vector<uint64_t>(image.wrapperVersion != 0 ? 1 : 0, image.wrapperVersion);
}

void takeDescription(Function& function, Reply& reply) {
  constexpr uint64_t kMaxArgumentBytes = 64 << 10;
  Function::Description description;
  description.name = reply.nextString();
  for (uint32_t& size : description.cluster) size = reply.next();
  while (reply.hasNext()) {
    uint64_t offset = reply.next();
    uint64_t size = reply.next();
    if (offset > kMaxArgumentBytes || size > kMaxArgumentBytes) {
      throw ProtocolError("it described an impossible parameter");
    }
    description.parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
    description.argumentBytes = std::max<uint32_t>(description.argumentBytes, offset + size);
  }
  // Another thread may have got there first, and given the name out.
  if (!function.description) function.description = std::move(description);
}

const Function::Description& describe(Call& call, Function& function) {
  while (!function.description) {
    Reply reply = call.await(frames::yoDescribeFunction{function.id});
    takeDescription(function, reply);
  }
  return *function.description;
}

std::vector<Handle> functionsOf(Call& call, Handle module) {
  uint32_t id = call.find(module, Kind::kModule).id;
  std::vector<Handle> functions;
  for (Reply names = call.ask(id, frames::yoListFunctions{id}); names.hasNext();) {
    std::string name(names.nextString());
    frames::cuModuleGetFunction frame{0, id, Bytes::ofCString(name.c_str())};
    functions.push_back(call.createOnce(frame, frame.function, Kind::kFunction, id, true));
  }
  return functions;
}

namespace api {

Result cuModuleGetLoadingMode(int32_t* mode) {
  enum : int32_t { kEager = 1, kLazy };
  require(mode != nullptr);
  *mode = variable("CUDA_MODULE_LOADING") == "EAGER" ? kEager : kLazy;
  return CUDA_SUCCESS;
}

Result cuModuleLoadDataEx(Handle* module, const void* image, uint32_t count, int32_t* options,
                          void** values) {
  require(module != nullptr && image != nullptr);
  *module = loadModule(Image::at(image), {count, options, values});
  return CUDA_SUCCESS;
}

Result cuModuleLoadData(Handle* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

Result cuModuleLoad(Handle* module, const char* path) {
  require(module != nullptr);
  std::string bytes = readFile(path);
  *module = loadModule({0, {Bytes::ofAll(bytes)}}, {});
  return CUDA_SUCCESS;
}

Result cuModuleUnload(Handle handle) {
  Call call(Needs::kInit);
  Object& module = call.find(handle, Kind::kModule);
  if (module.owner != 0) return CUDA_ERROR_NOT_PERMITTED;
  uint32_t id = module.id;
  call.post(frames::cuModuleUnload{id});
  call.forget(id);
  return CUDA_SUCCESS;
}

Result cuModuleEnumerateFunctions(Handle* functions, uint32_t count, Handle module) {
  Call call(Needs::kInit);
  require(functions != nullptr);
  std::vector<Handle> all = functionsOf(call, module);
  std::copy_n(all.begin(), std::min<size_t>(count, all.size()), functions);
  return CUDA_SUCCESS;
}

// Its addresses have 32 bits, and only a context of that kind can give them.
Result cuModuleGetGlobal(uint32_t*, uint32_t*, Handle module, const char*) {
  Call(Needs::kInit).find(module, Kind::kModule);
  return CUDA_ERROR_INVALID_CONTEXT;
}

Result cuFuncGetModule(Handle* module, Handle function) {
  Call call(Needs::kInit);
  require(module != nullptr);
  const Objects& objects = call.session.objects;
  const Object* owner = &objects.at(call.findFunction(function).owner);
  if (owner->kind == Kind::kKernel) owner = &objects.at(owner->owner);
  frames::cuLibraryGetModule frame{0, owner->id};
  *module = owner->kind == Kind::kModule
                ? objects.handleOf(owner->id)
                : call.createOnce(frame, frame.module, Kind::kModule, owner->id);
  return CUDA_SUCCESS;
}

Result cuKernelGetName(const char** name, Handle kernel) {
  return giveName(name, kernel, Kind::kKernel);
}

Result cuFuncGetName(const char** name, Handle function) {
  return giveName(name, function, Kind::kFunction);
}

Result cuKernelGetParamInfo(Handle kernel, uint64_t index, uint64_t* offset, uint64_t* size) {
  return giveParameter(kernel, Kind::kKernel, index, offset, size);
}

Result cuFuncGetParamInfo(Handle function, uint64_t index, uint64_t* offset, uint64_t* size) {
  return giveParameter(function, Kind::kFunction, index, offset, size);
}

}  // namespace api
}  // namespace yonder
