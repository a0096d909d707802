#pragma once

#include <map>
#include <mutex>

#include "api/abi.h"

namespace yonder {

// What each copy of the CUDA runtime keeps with each context. Thread-safe.
class ContextStorage {
 public:
  using Destructor = void (*)(Handle context, void* key, void* value);

  static ContextStorage& instance() {
    static auto& storage = *new ContextStorage;
    return storage;
  }

  void put(uint32_t context, void* key, void* value, Destructor destructor) {
    std::lock_guard lock(mutex_);
    entries_[{context, key}] = {value, destructor};
  }

  void erase(uint32_t context, void* key) {
    std::lock_guard lock(mutex_);
    entries_.erase({context, key});
  }

  bool get(uint32_t context, void* key, void** value) {
    std::lock_guard lock(mutex_);
    auto entry = entries_.find({context, key});
    if (entry != entries_.end()) *value = entry->second.value;
    return entry != entries_.end();
  }

  // Destructors call the driver, so they run with no lock held.
  void destroyAll(uint32_t context, Handle handle) {
    std::unique_lock lock(mutex_);
    auto first = entries_.lower_bound({context, nullptr});
    auto end = entries_.lower_bound({context + 1, nullptr});
    std::map entries(first, end);
    entries_.erase(first, end);
    lock.unlock();
    for (auto& [key, entry] : entries) {
      if (entry.destructor != nullptr) entry.destructor(handle, key.second, entry.value);
    }
  }

 private:
  struct Entry {
    void* value;
    Destructor destructor;
  };

  std::mutex mutex_;
  std::map<std::pair<uint32_t, void*>, Entry> entries_;
};

}  // namespace yonder
