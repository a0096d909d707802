// For each line of its input, prints what NVML says of the first GPU's memory and processes, both
// through the public calls and as nvidia-smi asks.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

template <class... Arguments>
static int Try(const char* name, Arguments... arguments) {
  static void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr ? function(arguments...) : -1;
}

static void Check(int result) {
  if (result == 0) return;
  std::cout << "failed with " << result << std::endl;
  std::exit(1);
}

// nvmlMemory_v2_t.
struct Memory {
  unsigned version = 2 << 24 | 40;
  uint64_t total, reserved, free, used;
};

// nvmlProcessInfo_t, and what nvidia-smi's own list has after it.
struct Process {
  unsigned pid;
  uint64_t bytes;
  unsigned instances[2];
};
struct NamedProcess : Process {
  uint64_t protected_bytes;
  char name[4096];
};

static void PrintReadings(void* device, void* const* table) {
  Memory memory{};
  unsigned rates[2] = {999, 999};
  Check(Try("nvmlDeviceGetMemoryInfo_v2", device, &memory));
  Check(Try("nvmlDeviceGetUtilizationRates", device, rates));
  Check(memory.reserved + memory.used + memory.free != memory.total || rates[0] > 100);
  std::cout << "used " << (memory.used >> 20) << " of " << (memory.total >> 20) << " MiB;";

  unsigned count = 0;
  int asked = Try("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, nullptr);
  Check(asked != (count == 0 ? 0 : 7));
  std::vector<Process> listed(count = 40);
  Check(Try("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, listed.data()));
  for (unsigned index = 0; index < count; index++) {
    char name[64];
    Check(Try("nvmlSystemGetProcessName", listed[index].pid, name, 64U));
    std::cout << " " << listed[index].pid << " " << name << " " << (listed[index].bytes >> 20);
  }
  std::cout << ";";
  std::vector<NamedProcess> named(count = 40);
  Check(
      reinterpret_cast<int (*)(void*, unsigned*, void*)>(table[213])(device, &count, named.data()));
  for (unsigned index = 0; index < count; index++) {
    std::cout << " " << named[index].pid << " " << named[index].name;
  }
  std::cout << std::endl;
}

int main() {
  const unsigned char id[] = {0xc4, 0xfe, 0x3e, 0x6c, 0xc9, 0x8f, 0x6c, 0x4e,
                              0xa3, 0x27, 0xee, 0x69, 0x6e, 0x12, 0xf7, 0xc4};
  void* device = nullptr;
  void* const* table = nullptr;
  unsigned value = 0;
  Check(Try("nvmlInit_v2"));
  Check(Try("nvmlInternalGetExportTable", &table, id));
  Check(Try("nvmlDeviceGetHandleByIndex_v2", 0U, &device));
  void* events = nullptr;
  uint64_t types = 1;
  Check(Try("nvmlEventSetCreate", &events));
  Check(Try("nvmlDeviceGetSupportedEventTypes", device, &types));
  Check(Try("nvmlDeviceRegisterEvents", device, types, events));
  Check(Try("nvmlEventSetWait_v2", events, &types, 1U) != 10);  // It times out.
  Memory unversioned{.version = 0};
  std::cout << "temperature " << Try("nvmlDeviceGetTemperature", device, 0, &value) << ", serial "
            << Try("nvmlDeviceGetSerial", device, &value, 4U) << ", no version "
            << Try("nvmlDeviceGetMemoryInfo_v2", device, &unversioned) << ", no device "
            << Try("nvmlDeviceGetPowerUsage", &value, &value) << ", change "
            << Try("nvmlDeviceSetPersistenceMode", device, 0) << std::endl;
  for (std::string line; std::getline(std::cin, line);) PrintReadings(device, table);
  Check(Try("nvmlShutdown"));
}
