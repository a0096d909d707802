// The undocumented table of functions without which nvidia-smi does not start. Its first word is
// its size in bytes. docs/nvml.md says where the slots' meanings come from.
#include <array>

#include "nvml/processes.h"
#include "nvml_api.h"

namespace yonder::api {
namespace {

constexpr std::array<uint8_t, 16> kTableId = {0xc4, 0xfe, 0x3e, 0x6c, 0xc9, 0x8f, 0x6c, 0x4e,
                                              0xa3, 0x27, 0xee, 0x69, 0x6e, 0x12, 0xf7, 0xc4};
constexpr size_t kWords = 512;

struct NamedProcess {
  ProcessInfo info;
  uint64_t protectedBytes;
  char name[4096];
};
static_assert(sizeof(NamedProcess) == 4128);

// nvidia-smi calls the slots itself, so no failure may leave one as an exception.
template <auto function, class... Arguments>
Result guarded(Arguments... arguments) {
  return enter("a call of nvidia-smi", [&] { return function(arguments...); });
}

template <auto function, class... Arguments>
uintptr_t slotFor(Result (*)(Arguments...)) {
  return reinterpret_cast<uintptr_t>(&guarded<function, Arguments...>);
}

template <auto function>
uintptr_t slot() {
  return slotFor<function>(function);
}

Result declined() { return kNvmlNotSupported; }

Result computeProcesses(const void* device, uint32_t* count, NamedProcess* list) {
  return answerProcesses(device, count, list,
                         [](NamedProcess& entry, const Sample::Process& process) {
                           entry.info = {process.pid, process.memoryBytes};
                           entry.protectedBytes = 0;
                           copyName(entry.name, sizeof entry.name, process.program);
                         });
}

Result busIdOfIndex(uint32_t index, char* busId, uint32_t length) {
  const DeviceIdentity& device = anyDevice(kNvmlInvalidArgument);
  require(index == 0);
  return answerText(busId, length, "0000" + device.busId());
}

std::array<uintptr_t, kWords> makeTable() {
  std::array<uintptr_t, kWords> table{};
  table.fill(slot<declined>());
  table[0] = sizeof table;
  table[81] = slot<busIdOfIndex>();
  table[213] = slot<computeProcesses>();
  table[214] = slot<nvmlDeviceGetGraphicsRunningProcesses_v3>();
  table[215] = slot<nvmlDeviceGetGraphicsRunningProcesses_v3>();
  return table;
}

}  // namespace

Result nvmlInternalGetExportTable(const void** table, const void* id) {
  static const std::array<uintptr_t, kWords> kTable = makeTable();
  require(id != nullptr && std::memcmp(id, kTableId.data(), kTableId.size()) == 0);
  return answer(table, kTable.data());
}

}  // namespace yonder::api
