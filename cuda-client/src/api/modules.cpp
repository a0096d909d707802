// Loading code, and finding out what is in it.
#include "api/modules.h"

#include <cstdio>

#include "api/image.h"
#include "driver_api.h"

namespace yonder {
namespace {

// A load's JIT options. Logs are written to the worker's buffers, and copied back from its reply.
class JitOptions {
 public:
  JitOptions(uint32_t count, const int32_t* options, void** values) : values_(values) {
    require(count == 0 || (options != nullptr && values != nullptr));
    for (uint32_t index = 0; index < count; index++) {
      int32_t option = options[index];
      if (option == 17 || option == 18 || option == 25 || option == 27) {
        refuse("with JIT option " + std::to_string(option) + ", which lists symbols");
      }
      pairs_.push_back({static_cast<uint64_t>(option), addressOf(values[index])});
    }
  }

  Bytes bytes() const { return Bytes::ofAll(pairs_); }

  void takeResults(Reply& reply) const {
    for (size_t index = 0; index < pairs_.size() && reply.hasNext(); index++) {
      uint64_t option = pairs_[index].option;
      if (option == kInfoLog || option == kErrorLog) {
        writeLog(pairs_[index], reply.nextString());
      } else if (uint64_t value = reply.next(); value != pairs_[index].value) {
        values_[index] = pointerTo(value);
      }
    }
  }

 private:
  // Each log's size is the option after it.
  enum : uint64_t { kInfoLog = 3, kErrorLog = 5 };

  struct Pair {
    uint64_t option;
    uint64_t value;
  };

  void writeLog(Pair log, std::string_view text) const {
    auto size = std::ranges::find(pairs_, log.option + 1, &Pair::option);
    if (size == pairs_.end() || log.value == 0) return;
    std::snprintf(pointerTo(log.value), static_cast<uint32_t>(size->value), "%.*s",
                  static_cast<int>(text.size()), text.data());
  }

  void** values_;
  std::vector<Pair> pairs_;
};

// Sends the parts one after another, and returns the list that Code.java assembles them by.
std::vector<uint64_t> stage(Call& call, const Image& image) {
  constexpr uint64_t kPartAlignment = 64;
  uint64_t total = 0;
  for (Bytes part : image.parts) total = roundUp(total, kPartAlignment) + part.size;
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

template <class Frame>
Handle loadImage(Call& call, Kind kind, uint32_t Frame::* id, const Image& image,
                 const JitOptions& options) {
  constexpr uint64_t kMaxImageBytes = 1ULL << 31;
  uint64_t total = 0;
  for (Bytes part : image.parts) total += std::min(part.size, kMaxImageBytes + 1);
  if (total > kMaxImageBytes || image.parts[0].size == 0) fail(CUDA_ERROR_INVALID_IMAGE);
  std::vector<uint64_t> layout = stage(call, image);
  Frame frame{0, Bytes::ofAll(layout), options.bytes()};
  Reply reply;
  try {
    Handle handle = call.createAwaited(frame, frame.*id, kind, 0, &reply);
    options.takeResults(reply);
    return handle;
  } catch (const Failure&) {
    options.takeResults(reply);
    throw;
  }
}

Handle loadModule(const Image& image, const JitOptions& options) {
  Call call(Needs::kContext);
  return loadImage(call, Kind::kModule, &frames::yoLoadModule::module, image, options);
}

Result giveName(const char** name, Handle handle, Kind kind) {
  Call call(Needs::kInit);
  require(name != nullptr);
  *name = describe(call, static_cast<Function&>(call.find(handle, kind))).name.c_str();
  return CUDA_SUCCESS;
}

Result giveParameter(Handle handle, Kind kind, uint64_t index, uint64_t* offset, uint64_t* size) {
  Call call(Needs::kInit);
  const auto& all = describe(call, static_cast<Function&>(call.find(handle, kind))).parameters;
  if (offset == nullptr || index >= all.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = all[index].offset;
  give(size, all[index].size);
  return CUDA_SUCCESS;
}

}  // namespace

const Function::Description& describe(Call& call, Function& function) {
  constexpr uint64_t kMaxArgumentBytes = 64 << 10;
  if (function.description) return *function.description;
  Reply reply = call.await(frames::yoDescribeFunction{function.id});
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
  return *function.description;
}

std::vector<Handle> functionsOf(Call& call, Handle module) {
  uint32_t id = call.find(module, Kind::kModule).id;
  std::vector<Handle> functions;
  for (Reply names = call.ask(id, frames::yoListFunctions{id}); names.hasNext();) {
    std::string name(names.nextString());
    frames::cuModuleGetFunction frame{0, id, Bytes::ofCString(name.c_str())};
    functions.push_back(call.createOnce(frame, frame.function, Kind::kFunction, id));
  }
  return functions;
}

namespace api {

Result cuModuleGetLoadingMode(int32_t* mode) {
  constexpr int32_t kLazyLoading = 2;
  require(mode != nullptr);
  *mode = kLazyLoading;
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

// The file is the client's, so it is read here.
Result cuModuleLoad(Handle* module, const char* path) {
  require(module != nullptr && path != nullptr);
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  std::string bytes;
  char buffer[4096];
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(buffer, std::fread(buffer, 1, sizeof buffer, file.get()));
  }
  if (std::ferror(file.get()) != 0) return CUDA_ERROR_FILE_NOT_FOUND;
  *module = loadModule({0, {Bytes::ofAll(bytes)}}, {0, nullptr, nullptr});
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

// The library's own options only describe the program's memory, which the worker does not share.
Result cuLibraryLoadData(Handle* library, const void* image, int32_t* options, void** values,
                         uint32_t count, int32_t*, void**, uint32_t) {
  Call call(Needs::kInit);
  require(library != nullptr && image != nullptr);
  *library = loadImage(call, Kind::kLibrary, &frames::yoLoadLibrary::library, Image::at(image),
                       {count, options, values});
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
