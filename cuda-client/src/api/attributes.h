// The attributes of launches, streams and kernel nodes, which share their numbers and values.
#pragma once

#include "session/call.h"

namespace yonder {

enum AttributeId : int32_t {
  kAttributeIgnored = 0,
  kAttributeCooperative = 2,
  kAttributeCluster = 4,
  kAttributeProgrammaticEvent = 7,
  kAttributePriority = 8,
  kAttributeCompletionEvent = 12,
  kAttributeDeviceUpdatable = 13
};

inline bool holdsEvent(int32_t id) {
  return id == kAttributeProgrammaticEvent || id == kAttributeCompletionEvent;
}

// As a frame carries it: with zeros for the unused part of its union, and an event's id in place of
// its handle.
LaunchAttribute cleanAttribute(Call& call, int32_t id, const void* value);

// These are good until the session's lock is next let go.
std::span<const LaunchAttribute> cleanAttributes(Call& call, const LaunchConfig& config);

// Writes only the part of the union that the attribute has.
void giveAttribute(const Reply& reply, int32_t id, void* value);

// The driver's handle of a node that kernels may update, which a reply has first.
void giveDeviceNode(const Reply& reply, const void* value);

}  // namespace yonder
