#pragma once

#include <vector>

#include "api/image.h"
#include "api/jit_options.h"
#include "session/call.h"

namespace yonder {

// Sends the parts one after another, and returns the list that Code.java assembles them by. The
// frame that takes them must follow before the lock is let go.
std::vector<uint64_t> stage(Call& call, const Image& image);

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
