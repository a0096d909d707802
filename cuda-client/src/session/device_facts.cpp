#include "session/device_facts.h"

namespace yonder {
namespace {

enum : int { kMaxGridX = 5, kPciBus = 33, kPciDevice = 34, kPciDomain = 50 };

// Features that a program would look for before it uses calls that are not supported, or memory
// that both sides touch at once. Saying no sends it down a path that works.
constexpr int kAbsentFeatures[] = {
    86,   // HOST_NATIVE_ATOMIC_SUPPORTED
    88,   // PAGEABLE_MEMORY_ACCESS
    89,   // CONCURRENT_MANAGED_ACCESS
    91,   // CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
    100,  // PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
    101,  // DIRECT_MANAGED_MEM_ACCESS_FROM_HOST
    110,  // GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED
    114,  // TIMELINE_SEMAPHORE_INTEROP_SUPPORTED
    116,  // GPU_DIRECT_RDMA_SUPPORTED
    117,  // GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS
    124,  // DMA_BUF_SUPPORTED
    128,  // HANDLE_TYPE_FABRIC_SUPPORTED
    132,  // MULTICAST_SUPPORTED
    143,  // HOST_NUMA_MULTINODE_IPC_SUPPORTED
    146,  // HOST_ALLOC_DMA_BUF_SUPPORTED
    147,  // ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED
};

// Features that Yonder builds itself, from what every device has.
constexpr int kOwnFeatures[] = {
    83,   // MANAGED_MEMORY
    99,   // HOST_REGISTER_SUPPORTED
    113,  // READ_ONLY_HOST_REGISTER_SUPPORTED
    115,  // MEMORY_POOLS_SUPPORTED
    119,  // MEMPOOL_SUPPORTED_HANDLE_TYPES: file descriptors
    142,  // HOST_NUMA_MEMORY_POOLS_SUPPORTED
    144,  // HOST_MEMORY_POOLS_SUPPORTED
};

}  // namespace

DeviceFacts::DeviceFacts(Reply& description, const DeviceIdentity& identity) {
  for (uint64_t count = description.next(); count > 0; count--) {
    auto result = static_cast<Result>(description.next());
    attributes_.push_back({result, static_cast<int32_t>(description.next())});
  }
  while (description.hasNext()) {
    auto result = static_cast<Result>(description.next());
    errorTexts_[result] = description.nextString();
  }
  attributes_.resize(std::max<size_t>(attributes_.size(), 256), {CUDA_ERROR_INVALID_VALUE, 0});
  for (int feature : kAbsentFeatures) attributes_[feature].value = 0;
  for (int feature : kOwnFeatures) attributes_[feature] = {CUDA_SUCCESS, 1};
  attributes_[kPciDomain].value = static_cast<int32_t>(identity.pciDomain);
  attributes_[kPciBus].value = static_cast<int32_t>(identity.pciBus);
  attributes_[kPciDevice].value = static_cast<int32_t>(identity.pciDevice);
}

Result DeviceFacts::attribute(int attribute, int32_t* value) const {
  if (static_cast<size_t>(attribute) >= attributes_.size()) return CUDA_ERROR_INVALID_VALUE;
  if (attributes_[attribute].result == CUDA_SUCCESS) *value = attributes_[attribute].value;
  return attributes_[attribute].result;
}

uint32_t DeviceFacts::maxGridSize(int dimension) const {
  return attributes_[kMaxGridX + dimension].value;
}

const char* DeviceFacts::errorText(Result result) const {
  auto text = errorTexts_.find(result);
  return text == errorTexts_.end() ? nullptr : text->second.c_str();
}

}  // namespace yonder
