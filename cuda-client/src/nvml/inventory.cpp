#include "nvml/inventory.h"

#include <atomic>

#include "nvml/answers.h"

namespace yonder {
namespace {

struct Inventory {
  bool reached = false;
  std::optional<DeviceIdentity> device;
};

std::atomic<int> users{0};

const Inventory& inventory() {
  static const Inventory& found = *[] {
    try {
      return new Inventory{true, inspect()};
    } catch (const Refusal& refusal) {
      say(refusal.what());
      return new Inventory;
    }
  }();
  return found;
}

}  // namespace

void openInventory() {
  require(inventory().reached, kNvmlDriverNotLoaded);
  users++;
}

void closeInventory() {
  leasedDevice();
  users--;
}

const std::optional<DeviceIdentity>& leasedDevice() {
  require(users > 0, kNvmlUninitialized);
  return inventory().device;
}

const DeviceIdentity& anyDevice(Result otherwise) {
  const auto& device = leasedDevice();
  if (!device.has_value()) throw NvmlFailure{otherwise};
  return *device;
}

const DeviceIdentity& deviceOf(const void* handle) {
  const DeviceIdentity& device = anyDevice(kNvmlInvalidArgument);
  require(handle == &device);
  return device;
}

}  // namespace yonder
