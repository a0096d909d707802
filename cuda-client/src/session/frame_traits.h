// What sending a frame means for the answers that the client remembers.
#pragma once

#include <type_traits>

#include "frames.h"

namespace yonder {

template <class Frame, class... Others>
concept OneOf = (std::is_same_v<Frame, Others> || ...);

// It asks the same of each of a function's attributes, so all are asked at once.
template <class Frame>
concept AsksAttribute = OneOf<Frame, frames::cuFuncGetAttribute, frames::cuKernelGetAttribute>;

// It gives the device nothing to do, and changes no graph. A frame that is missing here only costs
// the next wait its round trip.
template <class Frame>
concept Bookkeeping =
    AsksAttribute<Frame> ||
    OneOf<Frame, frames::cuEventCreate, frames::cuEventDestroy_v2, frames::cuEventElapsedTime_v2,
          frames::cuStreamCreateWithPriority, frames::cuStreamGetAttribute, frames::cuMemGetInfo_v2,
          frames::yoBack, frames::yoUnback, frames::yoPin, frames::yoSharePages,
          frames::yoPinShared, frames::yoUnpin, frames::yoPatch, frames::yoConceal,
          frames::yoDescribeFunction, frames::cuModuleGetFunction, frames::cuLibraryGetKernel,
          frames::cuKernelGetFunction, frames::cuFuncSetAttribute, frames::cuKernelSetAttribute,
          frames::cuOccupancyMaxActiveBlocksPerMultiprocessor,
          frames::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, frames::cuCtxGetLimit,
          frames::cuTensorMapEncodeTiled, frames::yoListNodes, frames::yoListRelatedNodes,
          frames::yoGetNode, frames::cuGraphNodeGetType>;

// It takes away or alters something that a graph's nodes may use.
template <class Frame>
concept Withdraws =
    OneOf<Frame, frames::yoUnback, frames::yoUnpin, frames::cuMemUnmap, frames::yoSetAccess,
          frames::cuArrayDestroy, frames::cuModuleUnload, frames::cuLibraryUnload,
          frames::cuFuncSetAttribute, frames::cuKernelSetAttribute>;

template <class Frame>
uint64_t callbackOf(const Frame& frame) {
  if constexpr (OneOf<Frame, frames::yoCallback, frames::yoFetchAfter>) {
    return frame.token;
  } else {
    return 0;
  }
}

// The graph that the frame may change, or one of its nodes; else 0.
template <class Frame>
uint32_t editedBy(const Frame& frame) {
  constexpr bool kMayEdit = !Bookkeeping<Frame> && !requires { frame.exec; };
  if constexpr (kMayEdit && requires { frame.graph; }) {
    return frame.graph;
  } else if constexpr (kMayEdit && requires { frame.node; }) {
    return frame.node;
  } else if constexpr (OneOf<Frame, frames::cuGraphKernelNodeCopyAttributes>) {
    return frame.destination;
  } else {
    return 0;
  }
}

}  // namespace yonder
