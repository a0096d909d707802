// What frameworks ask NVML: which GPU the lease has, or would get. Asking takes none.
#include "nvml/answers.h"
#include "nvml/inventory.h"
#include "nvml_api.h"

namespace yonder::api {
namespace {

constexpr uint32_t kPciDisplayController = 3;
constexpr uint32_t kPci3dController = 2;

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
  openInventory();
  return kNvmlSuccess;
}

Result nvmlInitWithFlags(uint32_t) { return nvmlInit_v2(); }

Result nvmlShutdown() {
  closeInventory();
  return kNvmlSuccess;
}

Result nvmlSystemGetDriverVersion(char* version, uint32_t length) {
  return answerText(version, length, anyDevice(kNvmlNotFound).driverVersion);
}

// NVML's version is CUDA's major one, and then the driver's.
Result nvmlSystemGetNVMLVersion(char* version, uint32_t length) {
  const DeviceIdentity& device = anyDevice(kNvmlNotFound);
  return answerText(version, length,
                    std::to_string(device.cudaVersion / 1000) + "." + device.driverVersion);
}

Result nvmlUnitGetCount(uint32_t* count) {
  leasedDevice();
  return answer(count, 0);
}

Result nvmlGetExcludedDeviceCount(uint32_t* count) { return nvmlUnitGetCount(count); }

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

Result nvmlDeviceGetMinorNumber(const void* device, uint32_t* minor) {
  return nvmlDeviceGetIndex(device, minor);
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

Result nvmlDeviceGetPciInfoExt(const void* handle, PciInfoExt* info) {
  const DeviceIdentity& device = deviceOf(handle);
  require(info != nullptr);
  require(info->version == versionOf<PciInfoExt>(1), kNvmlVersionMismatch);
  *info = {info->version,
           device.pciDomain,
           device.pciBus,
           device.pciDevice,
           0,
           0,
           kPciDisplayController,
           kPci3dController,
           {}};
  return answerText(info->busId, sizeof info->busId, "0000" + device.busId());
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

Result nvmlDeviceGetMaxMigDeviceCount(const void* device, uint32_t* count) {
  deviceOf(device);
  return answer(count, 0);
}

Result nvmlDeviceIsMigDeviceHandle(const void* device, uint32_t* isMig) {
  deviceOf(device);
  return answer(isMig, 0);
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
    case yonder::kNvmlNoPermission:
      return "Insufficient Permissions";
    case yonder::kNvmlNotFound:
      return "Not Found";
    case yonder::kNvmlInsufficientSize:
      return "Insufficient Size";
    case yonder::kNvmlDriverNotLoaded:
      return "Driver Not Loaded";
    case yonder::kNvmlTimeout:
      return "Timeout";
    case yonder::kNvmlVersionMismatch:
      return "Argument version mismatch";
    default:
      return "Unknown Error";
  }
}
