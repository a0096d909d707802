#pragma once

#include <vector>

#include "api/image.h"
#include "api/jit_options.h"
#include "session/call.h"

namespace yonder {

// Sends the parts one after another, and returns the list that Code.java assembles them by. The
// frame that takes them must follow before the lock is let go.
std::vector<uint64_t> stage(Call& call, const Image& image);

// Has the worker stage the image from its node's cache, and returns its list as `stage` does.
// Nothing, for an image that is not worth caching. On a miss the load that follows fails.
std::optional<std::vector<uint64_t>> stageCached(Call& call, const Image& image);

// Calls `load` with the list of an image that the node has, or else of one that is sent and cached.
template <class Load>
Handle loadImage(Call& call, const Image& image, Load load) {
  std::optional<std::vector<uint64_t>> cached = stageCached(call, image);
  if (cached) {
    try {
      return load(*cached);
    } catch (const Failure&) {
      // If the image itself is at fault, the second load says so.
      check(call.session.link.stickyError());
    }
  }
  std::vector<uint64_t> layout = stage(call, image);
  if (cached) call.hold(frames::yoCacheStaged{});
  return load(layout);
}

// Awaits a creation, and takes the options' results whether or not it succeeds.
template <class Frame>
Handle createWithOptions(Call& call, Frame& frame, uint32_t& id, Kind kind,
                         const JitOptions& options) {
  Reply reply;
  try {
    Handle handle = call.createAwaited(frame, id, kind, 0, &reply);
    options.takeResults(reply);
    return handle;
  } catch (const Failure&) {
    options.takeResults(reply);
    throw;
  }
}

// From a reply to yoDescribeFunction.
void takeDescription(Function& function, Reply& reply);

// Asks for the function's name and parameters, the first time.
const Function::Description& describe(Call& call, Function& function);

std::vector<Handle> functionsOf(Call& call, Handle module);

}  // namespace yonder
