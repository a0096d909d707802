#pragma once

#include <map>
#include <mutex>

#include "api/abi.h"

namespace yonder {

// What each copy of the CUDA runtime keeps with the context. Thread-safe.
class ContextStorage {
 public:
  using Destructor = void (*)(Handle context, void* key, void* value);

  static ContextStorage& instance() {
    static auto& storage = *new ContextStorage;
    return storage;
  }

  void put(void* key, void* value, Destructor destructor) {
    std::lock_guard lock(mutex_);
    entries_[key] = {value, destructor};
  }

  void erase(void* key) {
    std::lock_guard lock(mutex_);
    entries_.erase(key);
  }

  bool get(void* key, void** value) {
    std::lock_guard lock(mutex_);
    auto entry = entries_.find(key);
    if (entry != entries_.end()) *value = entry->second.value;
    return entry != entries_.end();
  }

  // Destructors call the driver, so they run with no lock held.
  void destroyAll(Handle context) {
    std::unique_lock lock(mutex_);
    auto entries = std::move(entries_);
    entries_.clear();
    lock.unlock();
    for (auto& [key, entry] : entries) {
      if (entry.destructor != nullptr) entry.destructor(context, key, entry.value);
    }
  }

 private:
  struct Entry {
    void* value;
    Destructor destructor;
  };

  std::mutex mutex_;
  std::map<void*, Entry> entries_;
};

}  // namespace yonder
