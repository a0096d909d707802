// Copies of boxes: rows and slices, in linear memory or in arrays.
//
// In a frame a box is a Copy3D too. A linear side is unified, and has its origin folded into its
// device address. An array's side has the array's number in place of its handle.
#pragma once

#include "memory/transfers.h"

namespace yonder {

void transferBox(Call& call, Stream& stream, const Copy3D& given, Timing timing);

// Fails unless the copy is valid and not empty. Returns where its source lies.
Place checkBox(Call& call, const Copy3D& given);

// Checks a graph node's copy, shares the host memory that it uses, and returns it as a frame has
// it.
Copy3D describeCopyNode(Call& call, const Copy3D& given);

// The same copy, in the program's addresses and handles.
Copy3D copyAsGiven(Session& session, const Copy3D& wire);

ArrayDescription describeArray(Call& call, Handle array);

// The bytes of one element, or 0 for a compressed or planar format.
uint64_t elementBytes(uint32_t format, uint32_t channels);

}  // namespace yonder
