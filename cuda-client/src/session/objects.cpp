#include "session/objects.h"

#include <sys/mman.h>

#include "session/failure.h"

namespace yonder {
namespace {

// An id rests for this many others, so that a stale handle is most likely seen to be stale.
constexpr size_t kQuarantine = 1024;

std::unique_ptr<Object> make(Kind kind) {
  switch (kind) {
    case Kind::kStream:
      return std::make_unique<Stream>();
    case Kind::kEvent:
      return std::make_unique<Event>();
    case Kind::kKernel:
    case Kind::kFunction:
      return std::make_unique<Function>();
    default:
      return std::make_unique<Object>();
  }
}

}  // namespace

Objects::Objects()
    : base_(static_cast<char*>(mmap(nullptr, (kLimit + kContextLimit + 1024) * kSpacing, PROT_READ,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (base_ == MAP_FAILED) throw std::bad_alloc();
  // The legacy stream. Its memo serves as the context's.
  create(Kind::kStream, 0);
}

Object& Objects::create(Kind kind, uint32_t owner) {
  Object* parent = owner == 0 ? nullptr : &at(owner);
  uint32_t id = objects_.size();
  if (vacant_.size() > kQuarantine) {
    id = vacant_.front();
    vacant_.pop_front();
  } else if (id < kLimit) {
    objects_.emplace_back();
  } else {
    fail(CUDA_ERROR_OUT_OF_MEMORY);
  }
  Object& object = *(objects_[id] = make(kind));
  object.kind = kind;
  object.id = id;
  object.owner = owner;
  object.revision = ++lastRevision_;
  if (parent != nullptr) parent->children.push_back(id);
  if (parent != nullptr && parent->kind == Kind::kKernel) object.memo_ = parent->memo();
  return object;
}

void Objects::destroy(uint32_t id, const std::function<void(Object&)>& onEach) {
  Object& object = at(id);
  if (object.owner != 0) std::erase(at(object.owner).children, id);
  for (uint32_t child : std::exchange(object.children, {})) destroy(child, onEach);
  onEach(object);
  if (object.kind == Kind::kExec) {
    std::erase_if(aliases_, [&](const auto& alias) { return alias.second == id; });
  }
  objects_[id].reset();
  vacant_.push_back(id);
}

void Objects::adopt(uint32_t owner, Object& object) const {
  object.owner = owner;
  at(owner).children.push_back(object.id);
}

Handle Objects::alias(uint32_t id, uint64_t value) {
  aliases_[value] = id;
  return pointerTo(value);
}

uint32_t Objects::numberOfContext(Handle handle) const {
  uint64_t offset = addressOf(handle) - addressOf(contextHandle(0));
  return offset % kSpacing == 0 && offset / kSpacing < kContextLimit ? offset / kSpacing
                                                                     : kNoContext;
}

Object* Objects::find(Handle handle) const {
  uint64_t offset = addressOf(handle) - addressOf(handleOf(0));
  bool valid = offset % kSpacing == 0 && offset / kSpacing < objects_.size();
  if (valid) return objects_[offset / kSpacing].get();
  auto alias = aliases_.find(addressOf(handle));
  return alias == aliases_.end() ? nullptr : objects_[alias->second].get();
}

Object& Objects::at(uint32_t id) const {
  if (id >= objects_.size() || !objects_[id]) fail(CUDA_ERROR_INVALID_HANDLE);
  return *objects_[id];
}

Object& Objects::rootOf(uint32_t id) const {
  Object* object = &at(id);
  while (object->owner != 0) object = &at(object->owner);
  return *object;
}

std::vector<uint32_t> Objects::idsOf(Kind kind) const {
  std::vector<uint32_t> ids;
  for (const auto& object : objects_) {
    if (object && object->kind == kind && object->id != 0 && object->owner == 0) {
      ids.push_back(object->id);
    }
  }
  return ids;
}

}  // namespace yonder
