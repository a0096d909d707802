// Sets of events, which nvidia-smi needs in order to start. A remote GPU raises no event, so none
// can be registered, and every set is the same empty one.
#include <chrono>
#include <thread>

#include "nvml/answers.h"
#include "nvml/inventory.h"
#include "nvml_api.h"

namespace yonder::api {
namespace {

const char kEmptySet = 0;

void requireSet(const void* set) {
  leasedDevice();
  require(set == &kEmptySet);
}

}  // namespace

Result nvmlDeviceGetSupportedEventTypes(const void* device, uint64_t* types) {
  deviceOf(device);
  return answer(types, 0);
}

Result nvmlEventSetCreate(const void** set) {
  leasedDevice();
  return answer(set, &kEmptySet);
}

// nvidia-smi -l registers the supported types, and gives up if that fails even for none.
Result nvmlDeviceRegisterEvents(const void* device, uint64_t types, const void* set) {
  deviceOf(device);
  requireSet(set);
  return types == 0 ? kNvmlSuccess : kNvmlNotSupported;
}

Result nvmlEventSetFree(const void* set) {
  requireSet(set);
  return kNvmlSuccess;
}

Result nvmlEventSetWait_v2(const void* set, void* event, uint32_t timeoutMs) {
  requireSet(set);
  require(event != nullptr);
  std::this_thread::sleep_for(std::chrono::milliseconds(timeoutMs));
  return kNvmlTimeout;
}

}  // namespace yonder::api
