// Calls for other devices that reach the GPU's memory over PCIe. None of the program's machine can,
// so these answer as a device does whose attributes for RDMA and dma-buf are 0.
#include "driver_api.h"
#include "session/call.h"

namespace yonder::api {

Result cuFlushGPUDirectRDMAWrites(int32_t target, int32_t scope) {
  constexpr int32_t kCurrentContext = 0;
  constexpr int32_t kToOwner = 100;
  constexpr int32_t kToAllDevices = 200;
  Call call(Needs::kContext);
  require(target == kCurrentContext && (scope == kToOwner || scope == kToAllDevices));
  refuse("since the GPU is in another machine, where no device of this one can write");
}

Result cuMemGetHandleForAddressRange(void* descriptor, uint64_t address, uint64_t size,
                                     int32_t type, uint64_t flags) {
  constexpr int32_t kDmaBuf = 1;
  constexpr uint64_t kThroughPcie = 1;
  Call call(Needs::kInit);
  require(descriptor != nullptr && type == kDmaBuf && flags <= kThroughPcie);
  require(size > 0 && (address | size) % kPageBytes == 0);
  require(call.session.device.find(address) != nullptr ||
          call.session.host.find(address) != nullptr);
  refuse("since the GPU is in another machine, and a dma-buf cannot leave that");
}

}  // namespace yonder::api
