#pragma once

#include "nvml/answers.h"
#include "nvml/inventory.h"
#include "nvml/sample.h"

namespace yonder {

// Lists the lease's processes by NVML's rule: the count is the list's room, and then its length.
template <class Entry, class Fill>
Result answerProcesses(const void* device, uint32_t* count, Entry* list, Fill fill) {
  deviceOf(device);
  require(count != nullptr);
  std::vector<Sample::Process> processes = Sample::current()->processes();
  uint32_t room = std::exchange(*count, static_cast<uint32_t>(processes.size()));
  require(processes.size() <= room, kNvmlInsufficientSize);
  for (size_t index = 0; index < processes.size(); index++) {
    require(list != nullptr);
    fill(list[index], processes[index]);
  }
  return kNvmlSuccess;
}

// As much of a name as fits.
inline void copyName(char* target, size_t capacity, const std::string& name) {
  target[name.copy(target, capacity - 1)] = '\0';
}

}  // namespace yonder
