// The driver's error log. The worker's holds its own calls too, so this one is kept here, with a
// line for each call that failed.
#include <deque>
#include <list>

#include "api/entry.h"
#include "api/files.h"
#include "driver_api.h"
#include "session/session.h"

namespace yonder {
namespace {

constexpr size_t kLines = 100;

struct Listener {
  void (*function)(void* data, int32_t level, char* message, size_t length);
  void* data;
};

struct ErrorLog {
  std::mutex mutex;
  std::deque<std::pair<const char*, Result>> failures;
  uint32_t count = 0;
  std::list<Listener> listeners;
};

ErrorLog& errorLog() {
  static auto& log = *new ErrorLog;
  return log;
}

std::string describe(const char* name, Result result) {
  const char* code = "an unknown error";
  for (const ResultCode& known : kResultCodes) code = known.value == result ? known.name : code;
  return std::string("Returning ") + std::to_string(result) + " (" + code + ") from " + name;
}

// The newest lines that fit, or nothing if there are some and none does.
std::optional<std::string> dump(uint32_t* iterator, size_t room) {
  ErrorLog& log = errorLog();
  std::lock_guard lock(log.mutex);
  size_t unread =
      std::min<size_t>(log.count - (iterator == nullptr ? 0 : *iterator), log.failures.size());
  std::string text;
  for (auto failure = log.failures.rbegin(); unread > 0; ++failure, unread--) {
    std::string line = "[CUDA][E] " + describe(failure->first, failure->second) + "\n";
    if (line.size() + text.size() >= room) break;
    text.insert(0, line);
  }
  if (text.empty() && unread > 0) return std::nullopt;
  give(iterator, log.count);
  return text;
}

}  // namespace

void logFailure(const char* name, Result result) {
  // In the child of a fork, a thread that is gone may hold the lock.
  if (Session::find() == nullptr) return;
  ErrorLog& log = errorLog();
  std::unique_lock lock(log.mutex);
  if (log.failures.size() == kLines) log.failures.pop_front();
  log.failures.emplace_back(name, result);
  log.count++;
  std::list<Listener> listeners = log.listeners;
  lock.unlock();
  for (Listener listener : listeners) {
    std::string line = describe(name, result);
    listener.function(listener.data, 0, line.data(), line.size());
  }
}

namespace api {

Result cuLogsRegisterCallback(void* function, void* data, Handle* registration) {
  require(function != nullptr);
  std::lock_guard lock(errorLog().mutex);
  errorLog().listeners.push_back({reinterpret_cast<decltype(Listener::function)>(function), data});
  give(registration, &errorLog().listeners.back());
  return CUDA_SUCCESS;
}

Result cuLogsUnregisterCallback(void* registration) {
  std::lock_guard lock(errorLog().mutex);
  require(errorLog().listeners.remove_if([&](Listener& each) { return &each == registration; }) >
          0);
  return CUDA_SUCCESS;
}

Result cuLogsCurrent(uint32_t* iterator, uint32_t flags) {
  require(iterator != nullptr && flags == 0);
  std::lock_guard lock(errorLog().mutex);
  *iterator = errorLog().count;
  return CUDA_SUCCESS;
}

Result cuLogsDumpToFile(uint32_t* iterator, const char* path, uint32_t flags) {
  require(path != nullptr && flags == 0);
  writeFile(path, dump(iterator, SIZE_MAX).value_or(""));
  return CUDA_SUCCESS;
}

Result cuLogsDumpToMemory(uint32_t* iterator, char* buffer, uint64_t* size, uint32_t flags) {
  require(buffer != nullptr && size != nullptr && *size > 0 && flags == 0);
  std::optional<std::string> text = dump(iterator, std::exchange(*size, 0));
  if (!text) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(buffer, text->c_str(), text->size() + 1);
  *size = text->size();
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace yonder
