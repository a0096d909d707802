// Green contexts. The driver's resources mean nothing in another process, so each of the program's
// holds the recipe that makes it, and the worker follows that again whenever it needs one.
#include <set>

#include "api/context_life.h"
#include "api/streams.h"
#include "driver_api.h"

namespace yonder::api {
namespace {

constexpr int32_t kMultiprocessors = 1;

// A split of the device, or of a green context. With no groups it is the whole.
struct Split {
  uint32_t source, groups, flags, least;

  auto operator<=>(const Split&) const = default;
};

// The group after the last is the remainder.
struct Recipe {
  Split split;
  uint32_t group;
};

using Description = std::pair<Split, std::vector<uint32_t>>;

// The driver has no call that frees one, so equal ones are shared.
struct Descriptions : std::set<Description> {};

Resource readResource(Reply& reply, Recipe recipe) {
  Resource resource{};
  resource.type = static_cast<int32_t>(reply.next());
  for (uint32_t& value : resource.multiprocessors) value = reply.next();
  std::memcpy(resource.internal, &recipe, sizeof recipe);
  return resource;
}

Recipe recipeOf(const Resource& resource) {
  if (resource.type != kMultiprocessors) fail(CUDA_ERROR_INVALID_RESOURCE_TYPE);
  return load<Recipe>(resource.internal);
}

Result giveWhole(Call& call, uint32_t source, Resource* resource, int32_t type) {
  require(resource != nullptr);
  if (type != kMultiprocessors) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
  Reply reply = call.ask(source, frames::yoDescribeResource{source});
  *resource = readResource(reply, {{source, 0, 0, 0}, 0});
  return CUDA_SUCCESS;
}

uint32_t greenNumber(const Session& session, Handle handle) {
  uint32_t number = activeContextNumber(session, handle);
  if (session.contexts[number].green == 0) fail(CUDA_ERROR_INVALID_CONTEXT);
  return number;
}

}  // namespace

Result cuDeviceGetDevResource(int32_t device, Resource* resource, int32_t type) {
  Call call(Needs::kInit);
  requireDevice(device);
  return giveWhole(call, 0, resource, type);
}

Result cuCtxGetDevResource(Handle context, Resource* resource, int32_t type) {
  Call call(Needs::kInit);
  return giveWhole(call, call.session.contexts[activeContextNumber(call.session, context)].green,
                   resource, type);
}

Result cuGreenCtxGetDevResource(Handle green, Resource* resource, int32_t type) {
  greenNumber(Session::get(), green);
  return cuCtxGetDevResource(green, resource, type);
}

Result cuDevSmResourceSplitByCount(Resource* groups, uint32_t* count, const Resource* input,
                                   Resource* remainder, uint32_t flags, uint32_t least) {
  Call call(Needs::kInit);
  require(count != nullptr && input != nullptr && (groups == nullptr || *count > 0));
  Split whole = recipeOf(*input).split;
  if (whole.groups != 0) return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
  Split split{whole.source, groups == nullptr ? 0 : *count, flags, least};
  Reply reply =
      call.ask(split.source, frames::yoSplitResource{split.source, split.groups, flags, least});
  uint32_t made = reply.next();
  if (groups != nullptr) {
    made = std::min(made, split.groups);
    for (uint32_t group = 0; group < made; group++)
      groups[group] = readResource(reply, {split, group});
    give(remainder, readResource(reply, {split, made}));
  }
  *count = made;
  return CUDA_SUCCESS;
}

Result cuDevResourceGenerateDesc(Handle* description, Resource* resources, uint32_t count) {
  Call call(Needs::kInit);
  require(description != nullptr && resources != nullptr && count > 0);
  Description made{recipeOf(resources[0]).split, {}};
  for (const Resource& resource : std::span(resources, count)) {
    Recipe recipe = recipeOf(resource);
    if (recipe.split != made.first) return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    made.second.push_back(recipe.group);
  }
  *description = pointerTo(addressOf(&*call.session.part<Descriptions>().insert(made).first));
  return CUDA_SUCCESS;
}

Result cuGreenCtxCreate(Handle* green, void* description, int32_t device, uint32_t flags) {
  constexpr uint32_t kDefaultStream = 1;
  require(green != nullptr && flags == kDefaultStream);
  auto lock = lockContextLives();
  Handle primary = nullptr;
  check(cuDevicePrimaryCtxRetain(&primary, device));
  try {
    Call call(Needs::kInit);
    const auto& known = call.session.part<Descriptions>();
    auto found = std::ranges::find(known, description, [](const auto& each) { return &each; });
    require(found != known.end());
    const auto& [split, chosen] = *found;
    frames::yoCreateGreenContext frame{0,           split.source, split.groups,
                                       split.flags, split.least,  Bytes::ofAll(chosen)};
    call.createAwaited(frame, frame.green, Kind::kGreen, 0);
    uint32_t number = beginContext(call, 0);
    call.session.contexts[number].green = frame.green;
    *green = call.session.objects.contextHandle(number);
  } catch (const Failure&) {
    cuDevicePrimaryCtxRelease(device);
    throw;
  }
  return CUDA_SUCCESS;
}

Result cuGreenCtxDestroy(Handle green) {
  require(green != nullptr);
  auto lock = lockContextLives();
  {
    Call call(Needs::kInit);
    Objects& objects = call.session.objects;
    uint32_t number = greenNumber(call.session, green);
    for (uint32_t id : objects.idsOf(Kind::kStream)) {
      if (static_cast<Stream&>(objects.at(id)).green != number) continue;
      call.append(frames::cuStreamDestroy_v2{id});
      call.forget(id);
    }
    Context& context = call.session.contexts[number];
    context.active = false;
    call.append(frames::yoDestroyGreenContext{context.green});
    call.forget(context.green);
    if (thisThread.current == number) popContext(call.session);
  }
  return cuDevicePrimaryCtxRelease(0);
}

Result cuCtxFromGreenCtx(Handle* context, Handle green) {
  require(context != nullptr && green != nullptr);
  greenNumber(Session::get(), green);
  *context = green;
  return CUDA_SUCCESS;
}

Result cuGreenCtxGetId(Handle green, uint64_t* id) {
  greenNumber(Session::get(), green);
  return cuCtxGetId(green, id);
}

Result cuGreenCtxStreamCreate(Handle* stream, Handle green, uint32_t flags, int32_t priority) {
  Call call(Needs::kInit);
  require(stream != nullptr && green != nullptr && flags == kStreamNonBlocking);
  priority = clampPriority(call, priority);
  *stream = call.session.objects.handleOf(
      call.createStream(flags, priority, greenNumber(call.session, green)).id);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
