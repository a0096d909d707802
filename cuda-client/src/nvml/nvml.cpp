// What frameworks ask NVML: which GPU the lease has, or would get. Asking takes none.
#include <atomic>
#include <chrono>
#include <cstdio>

#include "gateway/gateway.h"
#include "nvml/entry.h"
#include "nvml_api.h"

namespace yonder::api {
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

void require(bool holds, Result otherwise = kNvmlInvalidArgument) {
  if (!holds) throw NvmlFailure{otherwise};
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

template <class Target, class Value>
Result answer(Target* target, Value value) {
  require(target != nullptr);
  *target = value;
  return kNvmlSuccess;
}

Result answerText(char* target, uint32_t capacity, const std::string& text) {
  require(target != nullptr);
  require(text.size() < capacity, kNvmlInsufficientSize);
  std::memcpy(target, text.c_str(), text.size() + 1);
  return kNvmlSuccess;
}

// The card has no link to anything on this machine. NVML gives the same answer for a card with
// none.
Result answerNoLink(const void* handle) {
  deviceOf(handle);
  return kNvmlNotSupported;
}

Result answerIfKnown(uint32_t* target, uint32_t value) {
  require(target != nullptr);
  return value == 0 ? kNvmlNotSupported : answer(target, value);
}

}  // namespace

Result nvmlInit_v2() {
  require(inventory().reached, kNvmlDriverNotLoaded);
  users++;
  return kNvmlSuccess;
}

Result nvmlInitWithFlags(uint32_t) { return nvmlInit_v2(); }

Result nvmlShutdown() {
  leasedDevice();
  users--;
  return kNvmlSuccess;
}

Result nvmlSystemGetDriverVersion(char* version, uint32_t length) {
  return answerText(version, length, anyDevice(kNvmlNotFound).driverVersion);
}

Result nvmlSystemGetCudaDriverVersion_v2(int32_t* version) {
  return answer(version, anyDevice(kNvmlNotFound).cudaVersion);
}

Result nvmlDeviceGetCount_v2(uint32_t* count) {
  return answer(count, leasedDevice().has_value() ? 1 : 0);
}

Result nvmlDeviceGetHandleByIndex_v2(uint32_t index, const void** device) {
  const DeviceIdentity& found = anyDevice(kNvmlInvalidArgument);
  require(index == 0);
  return answer(device, &found);
}

Result nvmlDeviceGetHandleByPciBusId_v2(const char* busId, const void** device) {
  const DeviceIdentity& found = anyDevice(kNvmlNotFound);
  require(busId != nullptr);
  require(found.hasBusId(busId), kNvmlNotFound);
  return answer(device, &found);
}

Result nvmlDeviceGetHandleByUUID(const char* uuid, const void** device) {
  const DeviceIdentity& found = anyDevice(kNvmlNotFound);
  require(uuid != nullptr);
  require(found.uuidText() == uuid, kNvmlNotFound);
  return answer(device, &found);
}

Result nvmlDeviceGetIndex(const void* device, uint32_t* index) {
  deviceOf(device);
  return answer(index, 0);
}

Result nvmlDeviceGetName(const void* device, char* name, uint32_t length) {
  return answerText(name, length, deviceOf(device).name);
}

Result nvmlDeviceGetUUID(const void* device, char* uuid, uint32_t length) {
  return answerText(uuid, length, deviceOf(device).uuidText());
}

Result nvmlDeviceGetPciInfo_v3(const void* handle, PciInfo* info) {
  const DeviceIdentity& device = deviceOf(handle);
  PciInfo pci{{}, device.pciDomain, device.pciBus, device.pciDevice, 0, 0, {}};
  answerText(pci.legacyBusId, sizeof pci.legacyBusId, device.busId());
  answerText(pci.busId, sizeof pci.busId, "0000" + device.busId());
  return answer(info, pci);
}

Result nvmlDeviceGetCudaComputeCapability(const void* device, int32_t* major, int32_t* minor) {
  answer(major, deviceOf(device).major);
  return answer(minor, deviceOf(device).minor);
}

Result nvmlDeviceGetCurrPcieLinkGeneration(const void* device, uint32_t* generation) {
  return answerIfKnown(generation, deviceOf(device).pcieGeneration);
}

Result nvmlDeviceGetCurrPcieLinkWidth(const void* device, uint32_t* width) {
  return answerIfKnown(width, deviceOf(device).pcieWidth);
}

Result nvmlDeviceGetMigMode(const void* device, uint32_t* current, uint32_t* pending) {
  deviceOf(device);
  answer(current, kMigDisabled);
  return answer(pending, kMigDisabled);
}

// A lease has one GPU, so it has no link to count. Each other field is refused by itself.
Result nvmlDeviceGetFieldValues(const void* device, int32_t count, FieldValue* values) {
  deviceOf(device);
  require(values != nullptr && count > 0);
  auto now = std::chrono::system_clock::now().time_since_epoch();
  int64_t nowUs = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  for (int32_t index = 0; index < count; index++) {
    FieldValue& field = values[index];
    bool isCount = field.fieldId == kFieldNvLinkCount || field.fieldId == kFieldNvSwitchLinkCount;
    Result result = isCount ? kNvmlSuccess : kNvmlNotSupported;
    field = {field.fieldId, field.scopeId, nowUs, 0, kValueUnsignedInt, result, 0};
  }
  return kNvmlSuccess;
}

Result nvmlDeviceGetNvLinkState(const void* device, uint32_t, uint32_t*) {
  return answerNoLink(device);
}

Result nvmlDeviceGetNvLinkCapability(const void* device, uint32_t, uint32_t, uint32_t*) {
  return answerNoLink(device);
}

Result nvmlDeviceGetGpuFabricInfoV(const void* device, void*) { return answerNoLink(device); }

}  // namespace yonder::api

// The one NVML function that returns text, and so has no row in the table.
extern "C" [[gnu::visibility("default")]] const char* nvmlErrorString(yonder::Result result) {
  switch (result) {
    case yonder::kNvmlSuccess:
      return "Success";
    case yonder::kNvmlUninitialized:
      return "Uninitialized";
    case yonder::kNvmlInvalidArgument:
      return "Invalid Argument";
    case yonder::kNvmlNotSupported:
      return "Not Supported";
    case yonder::kNvmlNotFound:
      return "Not Found";
    case yonder::kNvmlInsufficientSize:
      return "Insufficient Size";
    case yonder::kNvmlDriverNotLoaded:
      return "Driver Not Loaded";
    default:
      return "Unknown Error";
  }
}
