// The lease's processes, by the ids that they have on their own machines.
#include "nvml/processes.h"

#include "nvml_api.h"

namespace yonder::api {
namespace {

template <class Entry>
void fillPublic(Entry& entry, const Sample::Process& process) {
  entry = {process.pid, process.memoryBytes};
}

}  // namespace

Result nvmlDeviceGetComputeRunningProcesses(const void* device, uint32_t* count,
                                            ProcessInfoV1* list) {
  return answerProcesses(device, count, list, fillPublic<ProcessInfoV1>);
}

Result nvmlDeviceGetComputeRunningProcesses_v3(const void* device, uint32_t* count,
                                               ProcessInfo* list) {
  return answerProcesses(device, count, list, fillPublic<ProcessInfo>);
}

// A lease's processes neither draw, nor are clients of MPS on this machine.
Result nvmlDeviceGetGraphicsRunningProcesses_v3(const void* device, uint32_t* count, void*) {
  deviceOf(device);
  return answer(count, 0);
}

Result nvmlSystemGetProcessName(uint32_t pid, char* name, uint32_t length) {
  leasedDevice();
  require(name != nullptr && length > 0);
  for (const Sample::Process& process : Sample::current()->processes()) {
    if (process.pid == pid) {
      copyName(name, length, process.program);
      return kNvmlSuccess;
    }
  }
  return kNvmlNotFound;
}

}  // namespace yonder::api
