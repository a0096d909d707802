// The GPU that the lease has, or would get. The functions throw NvmlFailure.
#pragma once

#include "gateway/gateway.h"
#include "nvml/abi.h"

namespace yonder {

// Counted, as nvmlInit and nvmlShutdown are.
void openInventory();
void closeInventory();

const std::optional<DeviceIdentity>& leasedDevice();
const DeviceIdentity& anyDevice(Result otherwise);

// A device's handle is the address of its identity.
const DeviceIdentity& deviceOf(const void* handle);

}  // namespace yonder
