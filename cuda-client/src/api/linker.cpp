// The linker. Its inputs are staged like images, and its output is brought back whole.
#include "api/files.h"
#include "api/modules.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

struct LinkState : ObjectState {
  JitOptions options;
  // The program may use each until the link is destroyed.
  std::deque<std::string> outputs;
};

Result add(Handle handle, int32_t type, Bytes input, const char* name, const JitOptions& options) {
  Call call(Needs::kInit);
  Object& link = call.find(handle, Kind::kLink);
  stage(call, {0, {input}});
  Reply reply = call.tryAwait(frames::yoLinkAdd{
      link.id, type, Bytes::ofCString(name == nullptr ? "" : name), options.bytes()});
  link.state<LinkState>().options.takeResults(reply);
  options.takeResults(reply);
  return reply.result;
}

}  // namespace

Result cuLinkCreate_v2(uint32_t count, int32_t* options, void** values, Handle* link) {
  Call call(Needs::kContext);
  require(link != nullptr);
  JitOptions given(count, options, values);
  frames::yoLinkCreate frame{0, given.bytes()};
  *link = call.createAwaited(frame, frame.link, Kind::kLink, 0);
  call.session.objects.at(frame.link).state<LinkState>().options = given;
  return CUDA_SUCCESS;
}

Result cuLinkAddData_v2(Handle link, int32_t type, const void* data, uint64_t size,
                        const char* name, uint32_t count, int32_t* options, void** values) {
  constexpr int32_t kFatBinary = 2;
  require(data != nullptr && size > 0);
  Bytes input{data, size};
  if (type == kFatBinary && size >= sizeof(uint64_t)) {
    if (Image image = Image::at(data); image.wrapperVersion != 0) input = image.parts[0];
  }
  return add(link, type, input, name, {count, options, values});
}

Result cuLinkAddFile_v2(Handle link, int32_t type, const char* path, uint32_t count,
                        int32_t* options, void** values) {
  std::string bytes = readFile(path);
  return add(link, type, Bytes::ofAll(bytes), path, {count, options, values});
}

Result cuLinkComplete(Handle handle, void** image, uint64_t* size) {
  Call call(Needs::kInit);
  require(image != nullptr);
  Object& link = call.find(handle, Kind::kLink);
  auto& state = link.state<LinkState>();
  Reply reply = call.tryAwait(frames::yoLinkComplete{link.id});
  state.options.takeResults(reply);
  check(reply.result);
  std::string& output =
      state.outputs.emplace_back(call.awaitPieces(frames::yoLinkRead{link.id, 0}));
  *image = output.data();
  give(size, output.size());
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
