// The lease's one device. Every question about it is answered without a lock.
#include <cstdio>

#include "driver_api.h"
#include "session/call.h"
#include "session/statistics.h"

namespace yonder::api {
namespace {

const Session& sessionFor(int32_t device, const void* result) {
  const Session& session = Session::get();
  require(result != nullptr);
  requireDevice(device);
  return session;
}

Result copyText(const std::string& text, char* target, int32_t length) {
  require(length > 0);
  std::snprintf(target, length, "%s", text.c_str());
  return CUDA_SUCCESS;
}

}  // namespace

Result cuDeviceGet(int32_t* device, int32_t ordinal) {
  sessionFor(ordinal, device);
  *device = ordinal;
  return CUDA_SUCCESS;
}

Result cuDeviceGetCount(int32_t* count) {
  sessionFor(0, count);
  *count = 1;
  return CUDA_SUCCESS;
}

Result cuDeviceGetName(char* name, int32_t length, int32_t device) {
  return copyText(sessionFor(device, name).identity.name, name, length);
}

Result cuDeviceGetUuid(Uuid* uuid, int32_t device) {
  const auto& bytes = sessionFor(device, uuid).identity.uuid;
  std::ranges::copy(bytes, uuid->bytes);
  return CUDA_SUCCESS;
}

Result cuDeviceGetPCIBusId(char* busId, int32_t length, int32_t device) {
  return copyText(sessionFor(device, busId).identity.busId(), busId, length);
}

Result cuDeviceGetByPCIBusId(int32_t* device, const char* busId) {
  const Session& session = sessionFor(0, device);
  require(busId != nullptr);
  if (!session.identity.hasBusId(busId)) return CUDA_ERROR_INVALID_DEVICE;
  *device = 0;
  return CUDA_SUCCESS;
}

Result cuDeviceTotalMem_v2(uint64_t* bytes, int32_t device) {
  *bytes = sessionFor(device, bytes).identity.memoryBytes;
  return CUDA_SUCCESS;
}

Result cuDeviceGetAttribute(int32_t* value, int32_t attribute, int32_t device) {
  return sessionFor(device, value).facts.attribute(attribute, value);
}

Result cuDeviceComputeCapability(int32_t* major, int32_t* minor, int32_t device) {
  *major = sessionFor(device, major).identity.major;
  *minor = sessionFor(device, minor).identity.minor;
  return CUDA_SUCCESS;
}

Result cuDeviceCanAccessPeer(int32_t* can, int32_t device, int32_t peer) {
  sessionFor(device, can);
  requireDevice(peer);
  *can = 0;
  return CUDA_SUCCESS;
}

Result cuDeviceTotalMem(uint32_t* bytes, int32_t device) {
  *bytes = std::min<uint64_t>(sessionFor(device, bytes).identity.memoryBytes, UINT32_MAX);
  return CUDA_SUCCESS;
}

Result cuDeviceGetProperties(DeviceProperties* properties, int32_t device) {
  // The fields are the first attributes, in order.
  const Session& session = sessionFor(device, properties);
  int attribute = 0;
  for (int32_t& value : properties->values) check(session.facts.attribute(++attribute, &value));
  return CUDA_SUCCESS;
}

// Only Windows has one, and the driver says so in the same way.
Result cuDeviceGetLuid(char* luid, uint32_t*, int32_t device) {
  sessionFor(device, luid);
  return CUDA_ERROR_NOT_SUPPORTED;
}

Result cuDeviceGetExecAffinitySupport(int32_t* supported, int32_t type, int32_t device) {
  sessionFor(device, supported);
  require(type == 0);
  *supported = 0;
  return CUDA_SUCCESS;
}

// No atomic operation crosses a network.
Result cuDeviceGetHostAtomicCapabilities(uint32_t* capabilities, const int32_t* operations,
                                         uint32_t count, int32_t device) {
  sessionFor(device, capabilities);
  require(operations != nullptr && count > 0);
  std::fill_n(capabilities, count, 0);
  return CUDA_SUCCESS;
}

// These two need two different devices.
Result cuDeviceGetP2PAttribute(int32_t* value, int32_t, int32_t source, int32_t) {
  sessionFor(source, value);
  return CUDA_ERROR_INVALID_DEVICE;
}

Result cuDeviceGetP2PAtomicCapabilities(uint32_t* capabilities, const int32_t*, uint32_t,
                                        int32_t source, int32_t) {
  sessionFor(source, capabilities);
  return CUDA_ERROR_INVALID_DEVICE;
}

// The only notification is of a memory budget that Windows sets, so none is ever due.
Result cuDeviceRegisterAsyncNotification(int32_t device, void* function, void*,
                                         Handle* registration) {
  sessionFor(device, static_cast<const void*>(registration));
  require(function != nullptr);
  *registration = function;
  return CUDA_SUCCESS;
}

Result cuDeviceUnregisterAsyncNotification(int32_t device, void* registration) {
  sessionFor(device, registration);
  return CUDA_SUCCESS;
}

// No profiler can be attached, so these mark a range for YONDER_STATS and do nothing else.
Result cuProfilerStart() {
  Call call(Needs::kContext);
  if (Statistics* statistics = Statistics::active) statistics->beginRange(call.session.link);
  return CUDA_SUCCESS;
}

Result cuProfilerStop() {
  Call call(Needs::kContext);
  if (Statistics* statistics = Statistics::active) statistics->endRange(call.session.link);
  return CUDA_SUCCESS;
}

}  // namespace yonder::api
