// Host memory that device work may read or write without a copy. The host's changes are sent
// before such work, and the device's come back with whatever reveals that it has ended.
#pragma once

#include "session/call.h"

namespace yonder {

// Before work that uses this range. A null stream stands for a graph's node.
void share(Call& call, const Stream* stream, Pinned& pinned, uint64_t address, uint64_t size);

// The device may have the memory's address from now on.
void exposeMapped(Call& call, Pinned& pinned);

// Before a kernel: shares every allocation that its arguments point into, and all mapped ones.
// The layout tells a pointer from what may be only padding.
void shareWithKernel(Call& call, const Stream* stream, Bytes arguments,
                     std::span<const Function::Parameter> layout = {});

// It may wait for the device.
void shareWithGraph(Call& call);

// Before bytes are copied to the device, where a kernel may find addresses in them.
void shareWithData(Call& call, Bytes data);

// A wait has covered all work up to the mark, on one stream or, with none, on all.
void concealUnused(Call& call, std::optional<uint32_t> stream, uint64_t workMark);

void conceal(Call& call, Pinned& pinned);

}  // namespace yonder
