// What the lease's GPU is doing now, as its node reads it.
#include <algorithm>
#include <chrono>

#include "nvml/answers.h"
#include "nvml/inventory.h"
#include "nvml/sample.h"
#include "nvml_api.h"

namespace yonder::api {
namespace {

constexpr uint32_t kClockCurrent = 0;

std::shared_ptr<const Sample> sampleOf(const void* device) {
  deviceOf(device);
  return Sample::current();
}

std::string selecting(const std::string& key, uint32_t which) {
  return key + "." + std::to_string(which);
}

template <class Value>
Result answerReading(const void* device, const std::string& key, Value* value) {
  auto sample = sampleOf(device);
  require(value != nullptr);
  return answer(value, sample->reading(key));
}

Result answerTwo(const void* device, const std::string& key, uint32_t* first, uint32_t* second) {
  auto sample = sampleOf(device);
  require(first != nullptr && second != nullptr);
  answer(first, sample->reading(key));
  return answer(second, sample->reading(key + "#1"));
}

MemoryV2 memoryOf(const void* device) {
  auto sample = sampleOf(device);
  uint64_t total = sample->reading("MemoryTotal");
  uint64_t reserved = sample->reading("MemoryReserved");
  uint64_t used = sample->reading("MemoryUsed");
  return {versionOf<MemoryV2>(2), total, reserved, total - std::min(total, reserved + used), used};
}

// A lease has one GPU, so it has no link to count. Only the whole card's scope is read.
std::optional<uint64_t> fieldOf(const void* device, const FieldValue& field) {
  if (field.fieldId == kFieldNvLinkCount || field.fieldId == kFieldNvSwitchLinkCount) return 0;
  if (field.scopeId != 0) return std::nullopt;
  return sampleOf(device)->find(selecting("FieldValues", field.fieldId));
}

}  // namespace

// A reading's key is its function's name, so these differ in nothing else.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define READING(Name, Type)                                     \
  Result nvmlDeviceGet##Name(const void* device, Type* value) { \
    return answerReading(device, #Name, value);                 \
  }
#define SELECTED_READING(Name)                                                      \
  Result nvmlDeviceGet##Name(const void* device, uint32_t which, uint32_t* value) { \
    return answerReading(device, selecting(#Name, which), value);                   \
  }
#define TWO_READINGS(Name)                                                            \
  Result nvmlDeviceGet##Name(const void* device, uint32_t* first, uint32_t* second) { \
    return answerTwo(device, #Name, first, second);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

READING(Architecture, uint32_t)
READING(Brand, uint32_t)
READING(ComputeMode, uint32_t)
READING(DefaultEccMode, uint32_t)
READING(DisplayActive, uint32_t)
READING(DisplayMode, uint32_t)
READING(EnforcedPowerLimit, uint32_t)
READING(FanSpeed, uint32_t)
READING(GpuMaxPcieLinkGeneration, uint32_t)
READING(MaxPcieLinkGeneration, uint32_t)
READING(MaxPcieLinkWidth, uint32_t)
READING(MemoryBusWidth, uint32_t)
READING(NumGpuCores, uint32_t)
READING(PerformanceState, uint32_t)
READING(PersistenceMode, uint32_t)
READING(PowerManagementDefaultLimit, uint32_t)
READING(PowerManagementLimit, uint32_t)
READING(PowerManagementMode, uint32_t)
READING(PowerUsage, uint32_t)
READING(CurrentClocksEventReasons, uint64_t)
READING(SupportedClocksEventReasons, uint64_t)
READING(TotalEnergyConsumption, uint64_t)
SELECTED_READING(ClockInfo)
SELECTED_READING(MaxClockInfo)
SELECTED_READING(Temperature)
SELECTED_READING(TemperatureThreshold)
TWO_READINGS(DecoderUtilization)
TWO_READINGS(EccMode)
TWO_READINGS(EncoderUtilization)
TWO_READINGS(PowerManagementLimitConstraints)

Result nvmlDeviceGetClock(const void* device, uint32_t which, uint32_t kind, uint32_t* value) {
  deviceOf(device);
  return kind == kClockCurrent ? nvmlDeviceGetClockInfo(device, which, value) : kNvmlNotSupported;
}

Result nvmlDeviceGetTotalEccErrors(const void* device, uint32_t kind, uint32_t counter,
                                   uint64_t* count) {
  return answerReading(device, selecting(selecting("TotalEccErrors", kind), counter), count);
}

Result nvmlDeviceGetTemperatureV(const void* device, Temperature* temperature) {
  require(temperature != nullptr);
  require(temperature->version == versionOf<Temperature>(1), kNvmlVersionMismatch);
  return answerReading(device, selecting("Temperature", temperature->sensor),
                       &temperature->celsius);
}

Result nvmlDeviceGetUtilizationRates(const void* device, Utilization* rates) {
  require(rates != nullptr);
  return answerTwo(device, "UtilizationRates", &rates->gpu, &rates->memory);
}

// The first version counts what the driver has reserved as used.
Result nvmlDeviceGetMemoryInfo(const void* device, Memory* memory) {
  MemoryV2 now = memoryOf(device);
  return answer(memory, Memory{now.total, now.free, now.total - now.free});
}

Result nvmlDeviceGetMemoryInfo_v2(const void* device, MemoryV2* memory) {
  require(memory != nullptr);
  require(memory->version == versionOf<MemoryV2>(2), kNvmlVersionMismatch);
  return answer(memory, memoryOf(device));
}

// Each field succeeds or fails by itself.
Result nvmlDeviceGetFieldValues(const void* device, int32_t count, FieldValue* values) {
  deviceOf(device);
  require(values != nullptr && count > 0);
  auto now = std::chrono::system_clock::now().time_since_epoch();
  int64_t nowUs = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  for (int32_t index = 0; index < count; index++) {
    FieldValue& field = values[index];
    field = {field.fieldId, field.scopeId, nowUs, 0, kValueUnsignedInt, kNvmlNotSupported, 0};
    try {
      if (std::optional<uint64_t> value = fieldOf(device, field)) {
        field.result = kNvmlSuccess;
        field.value = *value;
      }
    } catch (const NvmlFailure& failure) {
      field.result = failure.result;
    }
  }
  return kNvmlSuccess;
}

}  // namespace yonder::api
