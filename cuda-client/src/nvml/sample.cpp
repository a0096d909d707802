#include "nvml/sample.h"

#include <mutex>

#include "gateway/gateway.h"
#include "nvml/answers.h"

namespace yonder {
namespace {

constexpr auto kLifetime = std::chrono::milliseconds(100);
constexpr auto kRetryInterval = std::chrono::seconds(1);

struct Cache {
  std::mutex mutex;
  std::shared_ptr<const Sample> last;
  Clock::time_point expiry;
  bool failing = false;
};

}  // namespace

// The lock is not held while the gateway is asked, or a fork would most likely inherit it.
std::shared_ptr<const Sample> Sample::current() {
  static Cache& cache = *new Cache;
  std::unique_lock lock(cache.mutex);
  if (Clock::now() >= cache.expiry) {
    lock.unlock();
    try {
      auto fresh = std::make_shared<const Sample>(sampleGpu());
      lock.lock();
      cache.last = std::move(fresh);
      cache.failing = false;
    } catch (const Refusal& refusal) {
      lock.lock();
      if (!std::exchange(cache.failing, true)) {
        say(std::string(cache.last ? "NVML repeats its last readings: "
                                   : "NVML has no readings: ") +
            refusal.what());
      }
    }
    cache.expiry = Clock::now() + (cache.failing ? kRetryInterval : kLifetime);
  }
  require(cache.last != nullptr, kNvmlUnknown);
  return cache.last;
}

std::optional<uint64_t> Sample::find(const std::string& key) const {
  std::string name = "gpu." + key;
  return answer_.has(name) ? std::optional(answer_.number(name)) : std::nullopt;
}

uint64_t Sample::reading(const std::string& key) const {
  std::optional<uint64_t> value = find(key);
  if (!value.has_value()) throw NvmlFailure{kNvmlNotSupported};
  return *value;
}

std::vector<Sample::Process> Sample::processes() const {
  std::vector<Process> all;
  for (uint64_t index = 0; index < answer_.number("processes"); index++) {
    std::string prefix = "process." + std::to_string(index) + ".";
    std::string memory = prefix + "memory";
    all.push_back({static_cast<uint32_t>(answer_.number(prefix + "pid")),
                   answer_.has(memory) ? answer_.number(memory) : kValueNotAvailable,
                   answer_.text(prefix + "program")});
  }
  return all;
}

}  // namespace yonder
