#include "api/user_objects.h"

#include "api/host_functions.h"
#include "base/threads.h"
#include "driver_api.h"

namespace yonder {
namespace {

struct UserObjectState : ObjectState {
  UserObject object;
  uint64_t references = 0;
};

UserObjectState& stateOf(Call& call, uint32_t id) {
  return call.session.objects.at(id).state<UserObjectState>();
}

uint32_t find(const Call& call, Handle object, uint32_t count) {
  require(count > 0 && count <= INT32_MAX);
  return call.findExact(object, Kind::kUserobject).id;
}

// As in the driver, destructors run one at a time and never in a call of the program's.
void destroySoon(void (*destroy)(void*), void* data) {
  startThread("yonder-destroy", [destroy, data] {
    static auto& mutex = *new std::mutex;
    std::lock_guard lock(mutex);
    destroy(data);
  });
}

}  // namespace

void retainUserObject(Call& call, uint32_t id, uint64_t count) {
  stateOf(call, id).references += count;
}

void releaseUserObject(Call& call, uint32_t id, uint64_t count) {
  // A program that released too many has taken a graph's.
  Object* object = call.session.objects.find(call.session.objects.handleOf(id));
  if (object == nullptr || object->kind != Kind::kUserobject) return;
  uint64_t& references = stateOf(call, id).references;
  references -= std::min(count, references);
  if (references == 0) call.forget(id);
}

UserObject userObject(Call& call, uint32_t id) { return stateOf(call, id).object; }

void holdForLaunch(Call& call, ExecState& exec, const Stream& stream) {
  constexpr uint32_t kDisableTiming = 2;
  if (exec.launchEvent == 0) {
    Object& event = call.session.objects.create(Kind::kEvent, 0);
    event.context = kNoContext;
    exec.launchEvent = event.id;
    call.append(frames::cuEventCreate{event.id, kDisableTiming});
  }
  call.append(frames::yoRecordEvent{exec.launchEvent, kDisableTiming, stream.id, 0});
}

void releaseAfterLaunches(Call& call, ExecState& exec) {
  using Held = std::set<UserObject>;
  Held held = std::exchange(exec.userObjects, {});
  uint32_t event = std::exchange(exec.launchEvent, 0);
  if (event == 0) return;
  Stream& stream = call.createStream(kStreamNonBlocking, 0, kPrimaryContext);
  call.append(frames::cuStreamWaitEvent{stream.id, event, 0});
  runOnce(
      call, stream, [](void* objects) { delete static_cast<Held*>(objects); },
      new Held(std::move(held)));
  call.append(frames::cuStreamDestroy_v2{stream.id});
  call.append(frames::cuEventDestroy_v2{event});
  call.forget(stream.id);
  call.forget(event);
}

namespace api {

Result cuUserObjectCreate(Handle* object, void* data, void* destroy, uint32_t count,
                          uint32_t flags) {
  constexpr uint32_t kNoDestructorSync = 1;
  Call call(Needs::kInit);
  require(object != nullptr && destroy != nullptr && count > 0 && count <= INT32_MAX &&
          flags == kNoDestructorSync);
  uint32_t id = call.session.objects.create(Kind::kUserobject, 0).id;
  UserObjectState& state = stateOf(call, id);
  state.references = count;
  state.object = UserObject(call.session.objects.handleOf(id), [destroy, data](void*) {
    destroySoon(reinterpret_cast<void (*)(void*)>(destroy), data);
  });
  *object = state.object.get();
  return CUDA_SUCCESS;
}

Result cuUserObjectRetain(Handle object, uint32_t count) {
  Call call(Needs::kInit);
  retainUserObject(call, find(call, object, count), count);
  return CUDA_SUCCESS;
}

Result cuUserObjectRelease(Handle object, uint32_t count) {
  Call call(Needs::kInit);
  releaseUserObject(call, find(call, object, count), count);
  return CUDA_SUCCESS;
}

Result cuGraphRetainUserObject(Handle graph, Handle object, uint32_t count, uint32_t flags) {
  constexpr uint32_t kMove = 1;
  Call call(Needs::kInit);
  uint32_t id = find(call, object, count);
  require(flags <= kMove);
  graphStateOf(call, call.find(graph, Kind::kGraph).id).references[id] += count;
  if (flags != kMove) retainUserObject(call, id, count);
  return CUDA_SUCCESS;
}

Result cuGraphReleaseUserObject(Handle graph, Handle object, uint32_t count) {
  Call call(Needs::kInit);
  uint32_t id = find(call, object, count);
  auto& references = graphStateOf(call, call.find(graph, Kind::kGraph).id).references;
  uint64_t released = std::min<uint64_t>(count, references[id]);
  references[id] -= released;
  if (references[id] == 0) references.erase(id);
  if (released > 0) releaseUserObject(call, id, released);
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
